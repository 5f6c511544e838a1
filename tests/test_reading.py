import bz2
import datetime
import gzip
import zipfile

import anndata
import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import io, sparse

import nlc
from nlc import cli, limits

pytestmark = pytest.mark.filterwarnings("ignore:dropped")

EXPECTED = pd.DataFrame(
    [[1.5, 2, 1234.5], [0, np.nan, -6.25], [7, 8, 9]], ["007", "NA", "1e5"], ["a", "b", "S"]
)
CLEAN = "gene,a,b,S\n007,1.5,2,1234.5\nNA,0,,-6.25\n1e5,7,8,9\n"
TABS = CLEAN.replace(",", "\t")
BODY = TABS.partition("\n")[2]


def with_columns(header, cells):
    return f"{header}\ta\tb\tS\n" + "".join(
        line.replace("\t", f"\t{cells}\t", 1) for line in BODY.splitlines(True)
    )


SAME = {
    "csv": CLEAN,
    "tsv": TABS,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": TABS.replace(".", ","),
    "thousands": TABS.replace("1234.5", "1,234.5"),
    "german thousands": TABS.replace(".", ",").replace("1234", "1.234"),
    "short header": "a\tb\tS\n" + BODY,
    "R with spaces": '"a" "b" "S"\n"007" 1.5 2 1234.5\n"NA" 0 NA -6.25\n"1e5" 7 8 9\n',
    "blank corner": CLEAN.removeprefix("gene"),
    "padded": CLEAN.replace(",", " , "),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "title and footer": "My table,,,\n,,,\n"
    + CLEAN
    + ",,,\nTotal,8.5,10,1237\nMade on a Monday,,,\n",
    "footnote with a comma": CLEAN + "Note: values are TPM, not counts\n",
    "commented header": "#" + TABS,
    "counting summary": TABS + "__no_feature\t5\t5\t5\n",
    "annotation": with_columns("gene\tsymbol\tEntrez ID\tnote", "Abc\t123\tsome text"),
    "featureCounts": "# Program:featureCounts\n"
    + with_columns("Geneid\tChr\tStart\tEnd\tStrand\tLength", "1\t5\t9\t+\t4"),
    "GEO": '!Series_title\t"x"\n\n!Sample_title\t"p"\t"q"\t"r"\n!series_matrix_table_begin\n'
    + TABS.replace("gene", '"ID_REF"')
    + "!series_matrix_table_end\n",
    "GCT 1.2": "#1.2\n3\t3\n" + with_columns("NAME\tDescription", "na"),
    "GCT 1.3": "#1.3\n3\t3\t1\t1\n"
    + with_columns("id\tcode", "12").replace("S\n", "S\ndose\tna\t1\t2\t3\n"),
}
REFUSED = {
    "": "no table",
    "gene,a,b\n": "no rows",
    '!Series_title\t"x"\n"ID_REF"\t"a"\t"b"\n!series_matrix_table_end\n': "supplementary files",
    "g1\t5\ng2\t7\n": "only one sample",
    "Name\tLength\tEffectiveLength\tTPM\tNumReads\nt\t1\t2\t3\t4\n": "Salmon",
    "gene,baseMean,log2FoldChange,pvalue,padj\ng,1,2,0.1,0.2\n": "no sample",
    "g1,5,NA,113\ng2,7,1,2\n": "looks like a gene",
    "s1,s2,s3\n1,2,3\n4,5,6\n": "add a column of gene names",
    'gene\tnote\ta\tb\ng\t"x\t1\t2\nh\ty"\t3\t4\n': "line 2 opens a quotation",
    "gene;a;b\n" + "g;0;0\n" * 400 + "h;1,234;2\n": "decimal option",
    "gene_id\tunstranded\tstranded_first\ttpm_unstranded\tfpkm_uq_unstranded\ng\t1\t2\t3\t4\n": "one sample's output",
    "Gene ID\tReference\tStrand\tStart\tEnd\tCoverage\tFPKM\tTPM\ng\tchr1\t+\t1\t9\t2\t3\t4\n": "one sample's",
    "gene,time,rep,value\n"
    + "".join(f"g{k % 5},{k // 10},{k // 5 % 2},{k}.5\n" for k in range(30)): "long table",
    "gene;a;b\n" + "g;0;0\n" * 400 + "h;12.045;2\n": "could be a decimal or",
    "g1,5,3,9\ng2,7,1,2\n": "add a header",
    CLEAN.replace("8", "#DIV/0!").replace(",0,,", ",0,1,"): "line 4, column 'b'",
    CLEAN.replace("8", "Inf"): "infinite",
    CLEAN[:-3]: "line 4 has 3 cells",
    CLEAN.replace("NA,", '"NA,'): "line 3 opens a quotation",
    "gene\ta\tb\ng\t1,234\t5\nh\t7\t8\n": "could be a decimal",
    "gene\ta\tb\tc\ng\t1.234\t2.500\t512\nh\t7.001\t8.100\t9.999\ni\t1.000\t3\t4\n": "could be a decimal",
    "#1.2\n4\t3\n" + with_columns("NAME\tDescription", "na"): "promises 4 rows",
}


def check(table):
    pd.testing.assert_frame_equal(table, EXPECTED, check_names=False)


@pytest.mark.parametrize("form", SAME)
def test_forms_of_one_table(form, tmp_path):
    (tmp_path / "t.txt").write_bytes(SAME[form].encode())
    (tmp_path / "t.txt.gz").write_bytes(gzip.compress(SAME[form].encode()))
    check(nlc.read_expression(tmp_path / "t.txt"))
    check(nlc.read_expression(tmp_path / "t.txt.gz"))


@pytest.mark.parametrize("text", REFUSED, ids=list(REFUSED.values()))
def test_the_cause_is_named(text, tmp_path):
    (tmp_path / "t.txt").write_text(text)
    with pytest.raises(ValueError, match=REFUSED[text]):
        nlc.read_expression(tmp_path / "t.txt")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.RData", b"", "write.csv"),
        ("t.h5", CLEAN.encode(), "Cell Ranger"),
        ("t.csv.gz", gzip.compress(CLEAN.encode())[:-12], "not a whole .gz"),
        ("t.xlsx", CLEAN.encode(), "not an xlsx"),
        ("t.h5ad", CLEAN.encode(), "not an h5ad"),
        ("t.xls", b"\xd0\xcf\x11\xe0\0\0\0", "save it as"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_bytes(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        nlc.read_expression(tmp_path / name)


@pytest.mark.parametrize(
    "text",
    [
        ",gene,a,b\n0,x,1,2\n1,y,3,4\n",
        "a,b,gene\n1,2,x\n3,4,y\n",
        "No.,symbol,a,b\n1,x,1,2\n2,y,3,4\n",
    ],
)
def test_names_that_are_not_in_the_first_column(text, tmp_path):
    (tmp_path / "t.csv").write_text(text)
    assert nlc.read_expression(tmp_path / "t.csv").to_dict() == {
        "a": {"x": 1, "y": 3},
        "b": {"x": 2, "y": 4},
    }


def test_options_and_notes(tmp_path):
    (file := tmp_path / "t.tsv").write_text("sample\tStat\tb\tgroup\nx\t1,234\t5\tp\ny\t7\t8\tq\n")
    table = nlc.read_expression(file, transpose=True, decimal=".")
    assert table.loc["Stat", "x"] == 1234 and table.attrs["dropped"] == [
        "annotation columns 'group'"
    ]
    assert nlc.read_expression(file, transpose=True, decimal=",").loc["Stat", "x"] == 1.234


def test_workbooks(tmp_path):
    EXPECTED.to_excel(file := tmp_path / "t.xlsx", sheet_name="values", startrow=2, startcol=1)
    check(nlc.read_expression(file))
    book = openpyxl.load_workbook(file)
    other = book.create_sheet("other")
    for row in (["gene", 0, 12], [datetime.datetime(2024, 3, 1), 1, 2], [42, 3, None]):
        other.append(row)
    book.save(file)
    with pytest.raises(ValueError, match="'values', 'other'"):
        nlc.read_expression(file)
    table = nlc.read_expression(file, sheet="other")
    assert (list(table.index), list(table.columns)) == (["1-Mar", "42"], ["0", "12"])


def test_h5ad(tmp_path):
    data = anndata.AnnData(EXPECTED.T.astype("f4"))
    data.X, data.layers["double"] = sparse.csr_matrix(data.X), 2 * data.X
    data.write_h5ad(file := tmp_path / "t.h5ad")
    check(nlc.read_expression(file))
    check(nlc.read_expression(file, layer="double") / 2)
    with pytest.raises(ValueError, match="'double'"):
        nlc.read_expression(file, layer="counts")


def test_reading_stops_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "GENES", 2)
    (tmp_path / "t.csv").write_text(CLEAN + "x,not,read,1\n")
    with pytest.raises(ValueError, match="past the limit of 2"):
        nlc.read_expression(tmp_path / "t.csv")


def test_doubtful_columns_get_a_warning(tmp_path):
    (tmp_path / "t.csv").write_text("ORF,0,0.5,1,2\nP;Q,1,2,ND,\nR;S,3,4,ND,\nT;U,5,6,7,\n")
    with pytest.warns(RuntimeWarning) as caught:
        table = nlc.read_expression(tmp_path / "t.csv")
    assert table.loc["P;Q", "0.5"] == 2
    assert "'1' is left out" in str(caught[0].message) and "no values: '2'" in str(
        caught[1].message
    )


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "t.csv").write_text(text)
        return nlc.read_expression(tmp_path / "t.csv", **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"{name},gene,a,b\n9,x,1,2\n4,y,3,4\n"
            for name in ("X", "Unnamed: 0", "No.", "index", "")
        ),
        "Unnamed: 0,X,symbol,a,b\n0,2,x,1,2\n1,5,y,3,4\n",
        "chr,start,end,gene,a,b\nchr1,5,9,x,1,2\nchr1,20,31,y,3,4\n",
        "gene,start,end,a,b\nx,5,9,1,2\ny,20,31,3,4\n",
        "probe,a,Detection Pval,b,Detection Pval\nx,1,0.01,2,0.5\ny,3,0,4,0.2\n",
        "symbol,gene_id,a,b\nx,ENSG1,1,2\n,y,3,4\n",
    ],
)
def test_columns_that_are_not_samples(text, read):
    with pytest.warns(RuntimeWarning, match="dropped annotation columns"):
        assert read(text).to_dict() == {"a": {"x": 1, "y": 3}, "b": {"x": 2, "y": 4}}


def test_row_numbers_after_the_names_are_known_by_rising(read):
    rows = "".join(f"g{k},{3 * k + k % 2},{k % 7},{k % 5}\n" for k in range(30))
    assert list(read("gene,anything,a,b\n" + rows)) == ["a", "b"]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("time,40,50,65", "40 50 65"),
        ("YORF,0,7,14", "0 7 14"),
        ("miRNA,101,57,230", "101 57 230"),
        ("gene,Start,Mid,End", "Start Mid End"),
        (",wt,wt,ko\ngene,1,2,1", "wt_1 wt_2 ko_1"),
        (",wt,,ko\n,1,2,1", "wt_1 wt_2 ko_1"),
    ],
)
def test_unusual_headers(header, names, read):
    table = read(f"{header}\nx,1.5,2.5,3.5\ny,4.5,5.5,0.5\n")
    assert list(table) == names.split() and list(table.index) == ["x", "y"]


def test_any_column_may_name_the_genes(read, tmp_path, capsys):
    text = "gene_id,gene_name,a,b,c\nE1,CD4,1.5,2,4\nE2,,3,1,5\nE3,CD8A,2,7,1\n"
    assert list(read(text, names="gene_name").index) == ["CD4", "E2", "CD8A"]
    with pytest.raises(ValueError, match="'gene_id', 'gene_name'"):
        read(text, names="symbol")
    genes = pd.DataFrame(
        {"feature_name": pd.Categorical(["CD4", None, "CD8A"])}, ["E1", "E2", "E3"]
    )
    anndata.AnnData(read(text).T.to_numpy(), var=genes).write_h5ad(tmp_path / "t.h5ad")
    for file in "t.csv", "t.h5ad":
        assert cli.main(f"screen {tmp_path / file} --marker CD4 --method pearson".split()) == 0
        assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == [
            "gene",
            "E2",
            "CD8A",
        ]


def test_a_sheet_chooses_the_columns(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("gene,score,Total,\u00e9,c\nx,9,1.5,2,4\ny,99,3,1,5\n", "utf-8")
    (tmp_path / "s.csv").write_text("SAMPLE,TIME\nTotal,0\ne\u0301,1\nc,5\n", "utf-8")
    command = "pairs t.csv --method pearson --samples s.csv --time time"
    assert cli.main(command.split()) == 0
    out, err = capsys.readouterr()
    assert "the sheet lacks, 'score'" in err
    assert float(out.splitlines()[1].split()[2]) == pytest.approx(
        np.corrcoef([1.5, 2, 4], [3, 1, 5])[0, 1]
    )


@pytest.mark.parametrize("form", ["utf-16", "cp1252", "xls", "bz2", "zip", "parquet"])
def test_encodings_and_containers(form, tmp_path):
    text, file = TABS.replace("\tS", "\t5 µM"), tmp_path / f"t.{form}"
    if form == "zip":
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("t.tsv", text)
    elif form == "parquet":
        EXPECTED.rename(columns={"S": "5 µM"}).rename_axis("gene").to_parquet(file)
    else:
        file.write_bytes(
            bz2.compress(text.encode())
            if form == "bz2"
            else text.encode(form.replace("xls", "utf-8"))
        )
    check(nlc.read_expression(file).rename(columns={"5 µM": "S"}))


def test_formulas_with_no_values_are_refused(tmp_path):
    EXPECTED.astype(object).replace(8, "=4+4").to_excel(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="line 4 has a formula"):
        nlc.read_expression(tmp_path / "t.xlsx")


def test_10x_output(tmp_path):
    counts = sparse.csc_array([[1, 0, 2], [0, 3, 0], [7, 7, 7]])
    features = dict(
        id=["E1", "E2", "A"],
        name=["CD4", "NA", "ab"],
        feature_type=["Gene Expression"] * 2 + ["Antibody Capture"],
    )
    with gzip.open(tmp_path / "matrix.mtx.gz", "wb") as file:
        io.mmwrite(file, counts)
    pd.DataFrame(features).to_csv(tmp_path / "features.tsv.gz", sep="\t", header=False, index=False)
    (tmp_path / "barcodes.tsv").write_text("a\nb\nc\n")
    with h5py.File(tmp_path / "t.h5", "w") as file:
        parts = dict(
            data=counts.data, indices=counts.indices, indptr=counts.indptr, shape=counts.shape
        )
        parts |= {f"features/{k}": np.array(v, "S") for k, v in features.items()}
        file.create_group("matrix").update(parts | dict(barcodes=np.array(list("abc"), "S")))
    for path in tmp_path, tmp_path / "t.h5":
        assert nlc.read_expression(path).T.to_dict("list") == {"CD4": [1, 0, 2], "NA": [0, 3, 0]}
        assert list(nlc.read_expression(path, names="gene_id").index) == ["E1", "E2"]


def test_h5ad_from_old_versions(tmp_path):
    with h5py.File(tmp_path / "t.h5ad", "w") as file:
        file["X"] = EXPECTED.T.to_numpy()
        for axis, names in ("obs", EXPECTED.columns), ("var", EXPECTED.index):
            file[axis] = np.array([(name,) for name in names], [("index", "S3")])
    check(nlc.read_expression(tmp_path / "t.h5ad"))
