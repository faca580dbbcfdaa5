"""Which channels and data sets of an FCS file are embedded, and how they are matched between files."""

from pathlib import Path

import flowio
import numpy as np
import pandas as pd
import pytest
from conftest import Nearfold
from numpy.testing import assert_allclose, assert_array_equal

SHARED = Path(__file__).parents[5] / "shared"
GROUPS = np.arange(300) % 3


def fcs(
    channels: str,
    events: np.ndarray,
    keywords: dict[str, object] | None = None,
    types: list[str] | None = None,
    version: str = "3.1",
) -> bytes:
    """One data set. `channels` reads `FSC-A,FL1-A=CD3`, and `types` has NumPy's codes."""
    pairs = [channel.partition("=")[::2] for channel in channels.split(",")]
    types = types or ["f4"] * len(pairs)
    codes = [{"f4": "F", "f8": "D"}.get(kind, "I") for kind in types]
    text: dict[str, object] = {"$BYTEORD": "1,2,3,4", "$DATATYPE": codes[0], "$MODE": "L", "$NEXTDATA": 0}
    text |= {"$PAR": len(pairs), "$TOT": len(events)}
    for number, ((name, marker), kind, code) in enumerate(zip(pairs, types, codes, strict=True), 1):
        bits = 8 * int(kind[1])
        own = {"N": name, "S": marker, "B": bits, "E": "0,0", "R": 1024 if bits == 16 else 2**20}
        own["DATATYPE"] = "" if code == codes[0] else code
        text |= {f"$P{number}{letter}": value for letter, value in own.items() if value}
    words = "|" + "".join(f"{name}|{value}|" for name, value in (text | (keywords or {})).items())
    data = np.rec.fromarrays(list(events.T), [("", f"<{kind}") for kind in types]).tobytes()
    start = 58 + len(words)
    offsets = "".join(f"{offset:8}" for offset in [58, start - 1, start, start + len(data) - 1, 0, 0])
    return f"FCS{version}    {offsets}{words}".encode() + data


def stained(seed: int = 0, columns: int = 3) -> np.ndarray:
    """Three groups, each bright in every third channel."""
    centres = 100 + 800 * (np.arange(columns) % 3 == GROUPS[:, None])
    return np.random.default_rng(seed).normal(centres, 20).round().astype(np.float32)


def write(name: str, *sets: bytes) -> None:
    Path(name).write_bytes(b"".join(sets))


def purity(places: np.ndarray, reference: np.ndarray) -> float:
    """The share of `places` whose nearest point in `reference`, other than itself, is of its group."""
    distances = np.linalg.norm(places[:, None] - reference, axis=2)
    nearest = np.where(distances > 0, distances, np.inf).argmin(1)
    return float(np.mean(nearest % 3 == np.arange(len(places)) % 3))


@pytest.mark.parametrize(
    ("channels", "embedded"),
    [
        ("FL1-H=CD4,FL2-H=CD8,FL2-A,FL2-W", "CD4,CD8"),
        ("FL1-H,FL2-H=FL2-Height,FL2-A", "FL1-H,FL2-H"),
        ("FL1-H,FL2-H,FL3-H,FL2-A,FL2-W", "FL1-H,FL2-H,FL3-H"),
        ("PE-H=CD4,PE-A=CD4,PE-W=CD4,APC-A,APC-H", "CD4,APC-A"),
        ("FS INT LIN,FL1 PEAK LOG,FL1 INT LOG,FL1 TOF LIN", "FL1 INT LOG"),
        ("FITC-A,FJComp-FITC-A,PE.H,PE.A", "FJComp-FITC-A,PE.A"),
        ("VSSC-A,Violet SSC-H,Original_ID,FileNum,SampleID,Event #,tSNE_X,FlowSOM,pc1,B1-A=CD3", "CD3"),
        ("P1=FSC-A,P2=Time,P3=CD3,P4=empty", "CD3"),
        (
            "PC5-A,IdU,Id2,ssDNA,SSEA-4,FL1=DNA,FL2=HLA-BC,FL3=Bcl-2",
            "PC5-A,IdU,Id2,ssDNA,SSEA-4,DNA,HLA-BC,Bcl-2",
        ),
        ("Pd102Di=BC1,Y89Di,Nd142Di=CD19,Gd155Di=PD-1,Ir191Di=DNA1,beadDist=beadDist", "CD19,PD-1"),
        (
            "Ce140Di=140Ce,Nd142Di=142Nd_CD19,Ir193Di=193Ir_DNA,Pt195Di=195Pt_Live_Dead,BCKG190Di",
            "142Nd_CD19",
        ),
        ("Cell_length,CD3(Er170)Di,(Ba138)Di,DNA1(Ir191)Di", "CD3(Er170)Di"),
        ("Time,Nd142Di,Nd143Di,Ir191Di=DNA1", "Nd142Di,Nd143Di"),
        ("FL1-A=Dump,FL2-A=Dump,FL3-A=FL1-A,FL4-A=NA", "Dump (FL1-A),Dump (FL2-A),FL1-A (FL3-A),FL4-A"),
        ("FSC-A,SSC-A", "FSC-A,SSC-A"),
        ("A=FSCN1,B=Sort1,C=Som,D=SSC5D,E=SSC 488/10-A,F=Sample ID,FSCN2", "FSCN1,Sort1,Som,SSC5D,FSCN2"),
        ("Y89Di=CD45,Pt194Di=LD,Pt198Di=L/D,Pt196Di=cisPt,Ce142Di=EQBeads,Nd142Di=H-2Ld", "CD45,H-2Ld"),
    ],
)
def test_each_marker_is_embedded_once_by_its_name(nearfold: Nearfold, channels: str, embedded: str) -> None:
    write("a.fcs", fcs(channels, stained(columns=channels.count(",") + 1)))
    assert nearfold.facts("a.fcs")["embedded"] == embedded.split(",")


def test_a_logarithmic_or_the_only_filled_measure_is_the_stain(nearfold: Nearfold) -> None:
    events = stained(columns=2)
    write("log.fcs", fcs("FL2-H,FL2-A", events, {"$P1E": "4,0"}, ["u2", "u2"]))
    assert_allclose(nearfold.matrix("log.fcs"), 10 ** (events[:, :1] / 256), rtol=1e-5)
    events[10:, 1] = 0
    write("empty.fcs", fcs("FL2-H,FL2-A", events))
    assert_array_equal(nearfold.matrix("empty.fcs"), events[:, :1])


def test_barcodes_do_not_split_the_map_by_sample(nearfold: Nearfold) -> None:
    channels = "Nd142Di=CD19,Er170Di=CD3,Lu175Di=CD14,Pd102Di=BC1,Pd104Di=BC2,Ba138Di,FileNum"
    for sample in range(2):
        write(f"{sample}.fcs", fcs(channels, np.c_[stained(sample), np.full((300, 4), 5000 * sample)]))
    nearfold.run("umap 0.fcs 1.fcs --arcsinh 5 --epochs 50 --seed 1 -o map.npy")
    assert purity(*np.split(np.load("map.npy"), 2)) == 1


def test_flags_take_detectors_and_markers(nearfold: Nearfold) -> None:
    events = stained()
    write("a.fcs", fcs("FL1-A=CD3,FL1-H=CD3,FL2-A=CD4", events))
    for three, four in [("CD3", "CD4"), ("FL1-A", "fl2-a")]:
        assert_array_equal(nearfold.matrix(f"a.fcs --columns {three}"), events[:, :1])
        assert_array_equal(nearfold.matrix(f"a.fcs --exclude {three}"), events[:, 2:])
        assert nearfold.facts(f"a.fcs --arcsinh 5,{four}=150")["arcsinh"] == [5, 150]
        assert nearfold.facts(f"a.fcs --labels {three}")["labels"] == three


def test_floats_are_linear_whatever_the_amplifier(nearfold: Nearfold) -> None:
    write("a.fcs", fcs("A,B,C", stained(), {"$P1E": "4,1", "$P2E": "4,0", "$P1R": 1024}))
    assert_array_equal(nearfold.matrix("a.fcs"), stained())
    nearfold.run("pca a.fcs --dims 1 -o b.fcs")
    assert_array_equal(flowio.FlowData("b.fcs").as_array()[:, :3], stained())


def test_fcs_3_2_has_a_type_for_each_channel(nearfold: Nearfold) -> None:
    events = stained(columns=5)
    keywords: dict[str, object] = {"$P3ANALYTE": "CD8", "$P4TYPE": "Side Scatter", "$P5TYPE": "Index"}
    write("a.fcs", fcs("A,B,C,D,E", events, keywords, ["f4", "u4", "f8", "u2", "u8"], "3.2"))
    assert nearfold.facts("a.fcs")["embedded"] == ["A", "B", "CD8"]
    nearfold.run("pca a.fcs --dims 1 -o b.fcs")
    assert_array_equal(flowio.FlowData("b.fcs").as_array()[:, :5], events)
    assert_array_equal(nearfold.matrix("b.fcs"), events[:, :3])


def test_pooled_files_are_matched_by_marker(nearfold: Nearfold) -> None:
    one, two = stained(0), stained(1)
    matrix: dict[str, object] = {"$SPILLOVER": "2,A,B,1,0.1,0,1"}
    write("one.fcs", fcs("A=CD4,B=HLA-DR,C=CD3", one, matrix))
    write("two.fcs", fcs("A=hladr,B=CD4,C", two[:, [1, 0, 2]], matrix))
    assert_array_equal(nearfold.matrix("one.fcs two.fcs"), np.r_[one, two])
    nearfold.run("pca one.fcs two.fcs --dims 1 -o pool.fcs")
    pool = flowio.FlowData("pool.fcs")
    assert_array_equal(pool.as_array()[:, :3], np.r_[one, two])
    assert pool.pns_labels[:3] == ["CD4", "HLA-DR", "CD3"]
    assert "spillover" not in pool.text


def test_two_markers_on_one_detector_are_refused_by_name(nearfold: Nearfold) -> None:
    for name, marker in [("none", ""), ("t", "CD4"), ("b", "CD19")]:
        write(f"{name}.fcs", fcs(f"A={marker},B=CD3,C=CD8", stained()))
    for files in ["t.fcs b.fcs", "none.fcs t.fcs b.fcs"]:
        assert '"A" measures "CD19" in b.fcs, but "CD4" in t.fcs' in nearfold.refusal(f"inspect {files}")
    write("shifted.fcs", fcs("A=CD3,B=CD14,C=CD8", stained()))
    assert '"CD3" in shifted.fcs, but "CD4" in t.fcs' in nearfold.refusal("inspect t.fcs shifted.fcs")
    facts = nearfold.facts("t.fcs b.fcs --columns A,CD3")
    assert facts["embedded"] == ["A", "CD3"]
    assert "CD19" in facts["warnings"][0]
    nearfold.run("pca t.fcs b.fcs --columns CD3,CD8 --dims 1 -o pool.fcs")
    assert flowio.FlowData("pool.fcs").pns_labels[0] == "CD4 or CD19"


def test_a_marker_that_only_some_samples_have_can_be_excluded(nearfold: Nearfold) -> None:
    sets = [fcs(f"A={marker},B=CD3,C=CD8", stained(seed)) for seed, marker in enumerate(["CD4", "CD19"])]
    write("t.fcs", sets[0])
    write("b.fcs", sets[1])
    write("both.fcs", *sets)
    write("short.fcs", fcs("B=CD3,C=CD8", stained(1)[:, 1:]))
    shared = np.r_[stained(0), stained(1)][:, 1:]
    for files in ["t.fcs b.fcs", "both.fcs"]:
        for markers in ["CD4", "CD19", "CD4,CD19"]:
            assert_array_equal(nearfold.matrix(f"{files} --exclude {markers}"), shared)
        assert '"CD19" is left out' in nearfold.facts(f"{files} --exclude CD4")["warnings"][0]
        assert 'no column "CD5"' in nearfold.refusal(f"inspect {files} --exclude CD5")
    assert_array_equal(nearfold.matrix("t.fcs short.fcs --exclude CD4"), shared)


def test_a_model_finds_its_markers_or_names_both(nearfold: Nearfold) -> None:
    write("a.fcs", fcs("A=CD4,B=CD3,C=CD8", stained()))
    nearfold.run("umap a.fcs --arcsinh 5,B=150 --epochs 10 --save-model a.model -o map.npy")
    for channels, order in [("A=CD8,B=CD4,D=CD3", [2, 0, 1]), ("C,B,A", [2, 1, 0])]:
        write("new.fcs", fcs(channels, stained()[:, order]))
        nearfold.run("transform a.model new.fcs -o placed.npy")
        assert_array_equal(np.load("placed.npy"), np.load("map.npy"))
    write("new.fcs", fcs("A=CD19,B=CD3,C=CD8", stained()))
    refusal = nearfold.refusal("transform a.model a.fcs new.fcs -o refused.npy")
    assert '"CD19" in new.fcs, but "CD4" in the model' in refusal
    assert not Path("refused.npy").exists()
    nearfold.run("transform a.model new.fcs --columns A,B,C -o placed.npy")
    assert_array_equal(np.load("placed.npy"), np.load("map.npy"))


@pytest.mark.parametrize("names", [["FL2-A", "Ir191Di", "FL1-H"], ["FL2-A", "DNA1", "CD4"]])
def test_a_model_that_has_only_names_finds_those_channels(nearfold: Nearfold, names: list[str]) -> None:
    """So it is with a model of a table, and with the first models of FCS files, which list detectors."""
    events = stained(columns=4)
    pd.DataFrame(events[:, :3], columns=names).to_csv("a.csv", index=False)
    nearfold.run("umap a.csv --columns all --epochs 10 --save-model a.model -o map.npy")
    write("a.fcs", fcs("FL2-A,Ir191Di=DNA1,FL1-H=CD4,FL2-H=CD8", events))
    for flags in ["", "--columns 1-3", "--columns FL2-A,DNA1,CD4"]:
        nearfold.run(f"transform a.model a.fcs {flags} -o placed.npy")
        assert_array_equal(np.load("placed.npy"), np.load("map.npy"))


@pytest.mark.parametrize("is_clipped", [False, True])
def test_only_compensation_that_wrecks_the_events_is_refused(nearfold: Nearfold, is_clipped: bool) -> None:
    spillover = np.array([[1, 0.4, 0], [0.1, 1, 0.3], [0, 0, 1]])
    random = np.random.default_rng(0)
    light = (20_000 * (np.arange(3) == GROUPS[:, None]) * random.lognormal(0, 0.5, (300, 1))) @ spillover
    measured = random.normal(light, 30 + 5 * np.sqrt(light))
    floor = 0 if is_clipped else -np.inf
    # The recorded matrix takes off a fifth too much, as one that was set by eye may.
    recorded = 1.2 * spillover - 0.2 * np.eye(3)
    keywords: dict[str, object] = {"$SPILLOVER": "3,A,B,C," + ",".join(map(str, recorded.flat))}
    write("raw.fcs", fcs("A,B,C", measured.clip(floor), keywords))
    expected = measured.clip(floor) @ np.linalg.inv(recorded)
    assert_allclose(nearfold.matrix("raw.fcs --compensate"), expected, atol=0.1)
    write("done.fcs", fcs("A,B,C", (measured @ np.linalg.inv(spillover)).clip(floor), keywords))
    assert "not compensated" not in str(nearfold.facts("done.fcs")["read_as"])
    assert "compensated already" in nearfold.refusal("inspect done.fcs --compensate")


@pytest.mark.parametrize("is_linked", [False, True])
def test_every_data_set_is_a_sample(nearfold: Nearfold, is_linked: bool) -> None:
    wells = [stained(0), stained(1)[:0], stained(2)[:150], stained(3)]
    keywords: list[dict[str, object]] = [{"$WELLID": f"A{number}"} for number in range(1, 5)]
    for own in keywords[:3] if is_linked else []:
        own["$NEXTDATA"] = 8192
    sets = [fcs("A,B,C", events, own) for events, own in zip(wells, keywords, strict=True)]
    write("plate.fcs", *[own.ljust(8192) if is_linked else own for own in sets])
    assert_array_equal(nearfold.matrix("plate.fcs"), np.vstack(wells))
    for key in ["3", "A3"]:
        assert_array_equal(nearfold.matrix(f"plate.fcs --key {key}"), wells[2])
    assert "from 1 to 4" in nearfold.refusal("inspect plate.fcs --key 5")
    for flags, events in [("--key 4", wells[3]), ("", np.vstack(wells))]:
        nearfold.run(f"pca plate.fcs {flags} --dims 1 -o copy.fcs")
        assert_array_equal(flowio.FlowData("copy.fcs").as_array()[:, :3], events)
    nearfold.run("inspect copy.fcs -o again.csv")
    counts = pd.read_csv("again.csv")["sample"].value_counts().to_dict()
    assert counts == {"plate-1": 300, "plate-3": 150, "plate-4": 300}


def test_data_sets_that_cannot_be_pooled_need_a_key(nearfold: Nearfold) -> None:
    first = fcs("A,B,C", stained())
    for second in [fcs("A,B,D", stained(1)), first[:-100]]:
        write("a.fcs", first, second)
        assert "--key" in nearfold.refusal("inspect a.fcs")
        assert_array_equal(nearfold.matrix("a.fcs --key 1"), stained())


def test_an_lmd_file_gives_its_full_events_with_the_coarse_ones_markers(nearfold: Nearfold) -> None:
    rough = stained(columns=4)
    full = 100 * rough + np.arange(300)[:, None] % 100
    coarse = fcs("FS INT LIN,FL1 INT LOG=CD3,FL2 INT LOG=CD4,FL3 INT LOG=CD8", rough, None, ["u2"] * 4, "2.0")
    write("a.lmd", coarse, b"protocol", fcs("FS-A,FL1-A,FL2-A,FL3-A", full, None, ["u4"] * 4, "3.0"))
    assert nearfold.facts("a.lmd")["embedded"] == ["CD3", "CD4", "CD8"]
    for flags, events in [("--key 1", rough), ("", full)]:
        assert_array_equal(nearfold.matrix(f"a.lmd {flags}"), events[:, 1:])
        nearfold.run(f"umap a.lmd {flags} --epochs 10 --save-model a.model -o map.fcs")
        copy = flowio.FlowData("map.fcs")
        assert copy.pns_labels[1:4] == ["CD3", "CD4", "CD8"]
        assert_array_equal(copy.as_array()[:, :4], events)
        nearfold.run("transform a.model a.lmd -o placed.npy")
        assert_array_equal(np.load("placed.npy"), copy.as_array()[:, 4:])


if SHARED.is_dir():

    def test_files_from_real_instruments(nearfold: Nearfold) -> None:
        Path("shared").symlink_to(SHARED)
        assert "CD8 B PE" in nearfold.facts("shared/formats/fcs/data1.fcs")["embedded"]
        assert nearfold.facts("shared/formats/fcs/facscalibur.fcs")["embedded"] == ["FL1-H", "FL2-H", "FL3-H"]
        markers = nearfold.facts("shared/data/real/Gates_PTLG021_Unstim_Control_1.fcs")["embedded"]
        assert (len(markers), markers[0], markers[-1]) == (37, "CD235ab_CD61", "CD56")
        assert "compensated already" in nearfold.refusal("inspect shared/data/real/Saeys_11.fcs --compensate")
        for name in ["G11", "fortessa", "lsr2"]:
            nearfold.run(f"inspect shared/formats/fcs/{name}.fcs --compensate")


def test_events_are_chosen_by_any_channel_and_subsampled_in_each_data_set(nearfold: Nearfold) -> None:
    channels, events = "FSC-A,FL1-A=CD3,FL2-A=CD4", [stained(seed) for seed in range(2)]
    write("plate.fcs", *(fcs(channels, own) for own in events))
    both = np.concatenate(events)
    chosen = nearfold.matrix("plate.fcs --where FSC-A<500 --where FL1-A>=900")
    assert_array_equal(chosen, both[(both[:, 0] < 500) & (both[:, 1] >= 900), 1:])
    Path("wells.csv").write_text("sample,drug\nplate-2,yes\nplate-1,no\n")
    nearfold.run("pca plate.fcs --subsample 25 --metadata wells.csv -o out.csv")
    table = pd.read_csv("out.csv")
    assert list(table["drug"]) == ["no"] * 25 + ["yes"] * 25
    assert_array_equal(nearfold.matrix("plate.fcs --subsample 25"), both[table["row"] - 1, 1:])


def test_a_pattern_takes_each_marker_once(nearfold: Nearfold) -> None:
    write("a.fcs", fcs("FL1-A=CD3,FL1-W=CD3,FL2-A=CD4,FL3-A=IgM", stained(columns=4)))
    assert_array_equal(nearfold.matrix("a.fcs --columns cd*"), stained(columns=4)[:, [0, 2]])
    assert_array_equal(nearfold.matrix("a.fcs --exclude FL2*"), stained(columns=4)[:, [0, 3]])


def test_a_channel_of_batches_is_carried_and_not_embedded(nearfold: Nearfold) -> None:
    write("a.fcs", fcs("FL1-A=CD3,FL2-A=CD4,FL3-A=CD8,batch", np.c_[stained(), np.arange(300) % 2]))
    assert "300 rows x 3 columns" in nearfold.run("umap a.fcs --batch batch --epochs 2 -o out.csv")
    assert list(pd.read_csv("out.csv", dtype=str)["batch"]) == ["0", "1"] * 150


def test_mass_and_fluorescence_cytometry_are_not_pooled(nearfold: Nearfold) -> None:
    write("flow.fcs", fcs("FL1-A=CD3,FL2-A=CD4,FL3-A=CD8", stained()))
    write("mass.fcs", fcs("Er170Di=CD3,Nd145Di=CD4,Nd146Di=CD8", stained()))
    assert "from mass cytometry, but flow.fcs" in nearfold.refusal("inspect flow.fcs mass.fcs")
