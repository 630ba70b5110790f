import numpy as np
import pytest
from igwn_ligolw import utils
from lalmetaio import series

from gwodds.io import read_spectrum
from gwodds.models import InputError


def read(folder, text, detector="L1", kind="psd", name="curve.txt"):
    (folder / name).write_text(text)
    return read_spectrum(folder / name, detector, kind=kind)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("20 4e-46\n30 9e-46\n", "psd"),
        ("30 3e-23\n20 2e-23\n", "asd"),
        ("f,h1,l1\n20,1e-46,4e-46\n30,1e-46,9e-46\n", "psd"),
        ("# Freq (Hz) LIGO_Livingston_PSD (1/Hz) Virgo_PSD (1/Hz)\n20 4e-46 1e-46\n30 9e-46 1e-46\n", "psd"),
        ("psd asd frequency\n4e-46 2e-23 20\n9e-46 3e-23 30\n", "asd"),
    ],
)
def test_the_right_column_is_read(tmp_path, text, kind):
    np.testing.assert_allclose(read(tmp_path, text, kind=kind)([20, 30]), [4e-46, 9e-46], rtol=1e-14)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("20 2e-23\n30 3e-23\n", {}, "looks like an ASD"),
        ("20 4e-46\n30 9e-46\n", {"kind": "asd"}, "looks like a PSD"),
        ("20 1e-46 4e-46\n30 1e-46 9e-46\n", {}, "2 spectra"),
        ("f H1 V1\n20 1e-46 4e-46\n30 1e-46 9e-46\n", {}, "H1, V1.*L1"),
        ("f H1\n20 4e-46\n30 9e-46\n", {}, "is from H1"),
        ("4e-46\n9e-46\n", {}, "one column"),
        ("20 4e-46\n20 9e-46\n", {}, "several rows for 20 Hz"),
        ("<LIGO_LW>", {"name": "curve.xml"}, "cannot be read as LIGO_LW"),
        ("<LIGO_LW/>", {"name": "curve.xml"}, "no spectrum"),
    ],
)
def test_a_wrong_or_unclear_file_is_refused(tmp_path, text, options, message):
    with pytest.raises(InputError, match=f"curve.*{message}"):
        read(tmp_path, text, **options)


def test_a_published_table(shared):
    path = shared / "data/GW150914/GWTC1_GW150914_PSDs.dat"
    np.testing.assert_array_equal(read_spectrum(path, "L1", kind="psd").psd, np.loadtxt(path)[:, 2])


def test_xml_matches_lal(shared):
    path = shared / "data/formats/psd.xml.gz"
    curves = series.read_psd_xmldoc(utils.load_filename(str(path), contenthandler=series.PSDContentHandler))
    assert len(curves) > 1
    for detector, curve in curves.items():
        spectrum = read_spectrum(path, detector, kind="psd")
        np.testing.assert_array_equal(spectrum.psd, curve.data.data)
        np.testing.assert_allclose(
            spectrum.frequencies, curve.f0 + curve.deltaF * np.arange(curve.data.length)
        )
