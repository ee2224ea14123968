import numpy as np
import pytest
import scipy.io

from svct_tools.data.masks import read_mask
from svct_tools.errors import SvctError
from tests.formats.savers import save_mat73

MASK = np.tri(6, 8, dtype=bool)


def test_a_matlab_logical_of_either_version_and_a_field_of_a_struct(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"lung": MASK})
    scipy.io.savemat(tmp_path / "b.mat", {"roi": {"mask": MASK, "image": MASK / 3}})
    save_mat73(tmp_path / "c.mat", {"lung": MASK})
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(list(read_mask(path, (2, 6, 8))), [MASK, MASK])


def test_a_folder_with_no_images_is_refused(tmp_path):
    with pytest.raises(SvctError, match="holds no images"):
        read_mask(tmp_path, (2, 6, 8))
