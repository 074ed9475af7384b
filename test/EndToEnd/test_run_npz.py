"""ebb-run reads the archives that NumPy writes, and writes ones that NumPy reads."""

import io
import subprocess
import zipfile

import numpy as np
import pytest

PLAIN = """func.func @main(%x: tensor<2x3xf32>, %w: tensor<2x3xf32>, %n: tensor<i32>)
    -> (tensor<2x3xf32>, tensor<i32>) {
  %0 = stablehlo.subtract %x, %w : tensor<2x3xf32>
  return %0, %n : tensor<2x3xf32>, tensor<i32>
}"""
NAMED = (
    PLAIN.replace(", %w:", ' loc("x"), %w:')
    .replace(", %n:", """ loc("params['w']"), %n:""")
    .replace("i32>)\n", 'i32> loc("n"))\n')
)
X, W, N = np.float32([[1, 2, 3], [4, 5, 6]]), np.full((2, 3), 0.5, np.float32), np.int32(7)


def pack(*arrays, save=np.savez, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


@pytest.fixture
def attempt(paths, tmp_path):
    def attempt(archive, text=PLAIN, flags=("--inputs=in.npz", "--outputs=out.npz")):
        (tmp_path / "in.npz").write_bytes(archive)
        command = [paths["ebb-run"], "-", *flags]
        return subprocess.run(
            command, input=text, cwd=tmp_path, capture_output=True, text=True, timeout=120
        )

    return attempt


def assert_results(done, folder):
    assert done.returncode == 0, done.stderr
    with np.load(folder / "out.npz") as results:
        np.testing.assert_equal(dict(results), {"arr_0": X - W, "arr_1": N})


ARCHIVES = {
    "positional": (pack(X, W, N), PLAIN),
    "compressed": (pack(X, W, N, save=np.savez_compressed), NAMED),
    "other layouts": (pack(np.asfortranarray(X), W.astype(">f4"), N), PLAIN),
    "named": (pack(n=N, **{"params['w']": W}, x=X), NAMED),
    "named and positional": (pack(X, W, n=N), NAMED),
    "the module has no names": (pack(X, w=W, count=N), PLAIN),
}


@pytest.mark.parametrize("name", ARCHIVES)
def test_archive(attempt, tmp_path, name):
    done = attempt(*ARCHIVES[name])
    assert_results(done, tmp_path)
    assert not done.stderr


def test_warns_where_only_the_order_decides(attempt, tmp_path):
    done = attempt(pack(x=X, w=W, n=N))
    assert_results(done, tmp_path)
    assert "taken in order: 'w' is argument 1" in done.stderr


def test_zip64(attempt, tmp_path, monkeypatch):
    """Past these limits, sizes, offsets and counts move to the records of large archives."""
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1)
    monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 1)
    archive = pack(X, W, N, save=np.savez_compressed)
    assert b"PK\x06\x06" in archive
    assert_results(attempt(archive), tmp_path)


def test_no_arrays(attempt, tmp_path):
    assert attempt(pack(), "func.func @main() { return }").returncode == 0
    assert not np.load(tmp_path / "out.npz").files


GOOD = pack(X, W, N)
REFUSALS = {
    "empty file": (b"", "is cut off, or is not a .npz archive"),
    "cut off": (GOOD[:-30], "is cut off, or is not a .npz archive"),
    "a .npy file": (pack(X, save=np.save), "is cut off, or is not a .npz archive"),
    "changed element": (GOOD.replace(W.tobytes(), X.tobytes()), "'arr_1' in 'in.npz' is damaged"),
    "too few": (pack(X, W), "'in.npz' has 2 arrays, not 3"),
    "too many": (pack(X, W, N, N), "'in.npz' has 4 arrays, not 3"),
    "wrong name": (pack(X, W, m=N), "no array for argument 2 (n), and its array 'm' matches no"),
    "wrong number": (pack(X, W, arr_3=N), "the last one must be 'arr_2'"),
    "given twice": (pack(X, W, x=X), "has both 'x' and 'arr_0' for argument 0 (x)"),
    "wrong shape": (pack(X.T, W, N), "argument 0 (x): 'arr_0' in 'in.npz' has the shape (3, 2)"),
    "wrong type": (pack(X, W, 7.0), "has elements of type '<f8', not 'i4'"),
    "objects": (pack(X, W, {"n": N}), "has elements of type '|O'"),
    "far too large": (pack(X, W, np.zeros(1 << 22, "i4"), save=np.savez_compressed), "the shape"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_refusal(attempt, tmp_path, name):
    archive, message = REFUSALS[name]
    done = attempt(archive, NAMED)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and message in done.stderr
    assert not (tmp_path / "out.npz").exists()


def test_flags(attempt, tmp_path):
    (tmp_path / "in.npy").write_bytes(GOOD)
    for flags, message in [
        (["--inputs=absent.npz"], "cannot read 'absent.npz'"),
        (["--inputs=in.npy,in.npy,in.npy"], "the name of an archive must end in .npz"),
        (["--outputs=a.npy,b.npz"], "--outputs takes one .npz file, or a .npy file for each"),
        (["--inputs=in.npz", "--outputs=in.npz"], "in.npz"),
    ]:
        done = attempt(GOOD, flags=flags)
        assert done.returncode == 1 and message in done.stderr
    assert (tmp_path / "in.npz").read_bytes() == GOOD
