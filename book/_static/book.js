document.addEventListener("click", (event) => {
  // On a phone, the style sheet widens a figure that has this class.
  if (event.target.matches(".cell_output img")) event.target.parentElement.classList.toggle("enlarged");

  // A page opened from disk may neither download nor read a file. It may run a script that holds one.
  const link = event.target.closest('a[href*="_sources/"][href$=".ipynb"]');
  if (link && location.protocol === "file:") {
    event.preventDefault();
    document.head.append(Object.assign(document.createElement("script"), { src: `${link.href}.js` }));
  }
});

function saveNotebook(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/x-ipynb+json" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
}
