import json
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest
import tifffile
from PIL import Image
from pycine.raw import read_frames

from foveate.errors import InputError
from foveate.formats.video.open import CutShort, open_video
from foveate.formats.video.rounded_times import even_rate, round_rate
from foveate.formats.video.write import write_movie
from tests.formats.video.recordings import angiogram, cine, folder, movie, moving_frames

FRAMES, DEEP = moving_frames(), moving_frames(top=4095)


def test_every_real_video_has_its_expected_frames(data):
    entries = json.loads((data / "files/expected.json").read_text())["entries"]
    videos = [entry for entry in entries if entry["kind"] == "video"]
    assert len(videos) == 8
    for entry in videos:
        video = open_video(data / "files" / entry["path"])
        assert (len(video), *video.shape) == (entry["frames"], entry["height"], entry["width"])
        assert (video.rate or 0) == pytest.approx(entry["frame_rate_hz"] or 0, rel=1e-3)
        first, last = (video.frame(index).astype(float) for index in (0, -1))
        if "mean_if_inverted" in entry:
            assert first.mean() == pytest.approx(entry["mean_if_inverted"], abs=0.002)
            first = last = 2 ** entry["bits_stored"] - 1 - first
        means = pytest.approx(
            [entry["mean_first"], entry["mean_last"]], abs=entry.get("mean_tolerance", 0.002)
        )
        assert [first.mean(), last.mean()] == means
        weights = first - first.min()
        centroid = (np.indices(first.shape) * weights).sum(axis=(1, 2)) / weights.sum()
        assert centroid == pytest.approx(entry["first_frame_centroid_row_col"], abs=0.02)
        assert video.numbers.tolist() == entry.get("frame_numbers", video.numbers.tolist())
        assert video.numbers[0] == entry.get("first_image_number", video.numbers[0])
        for index, checksum in entry.get("luma_crc32", {}).items():
            assert zlib.crc32(video.frame(int(index))) == checksum
        video.close()


@pytest.mark.parametrize("ending", [".avi", ".mp4", ".mkv"])
@pytest.mark.parametrize(
    ("codec", "options"),
    [
        ("mpeg4", {"bf": "0"}),
        ("mpeg4", {"bf": "2"}),
        ("libx264", {"bf": "3", "x264-params": "b-adapt=0:scenecut=0"}),
        ("libx264", {"bf": "3", "x264-params": "b-adapt=0:scenecut=0:open-gop=1"}),
    ],
)
@pytest.mark.parametrize("recent_bytes", [0, 100_000])
def test_random_seeks_give_the_pixels_of_a_straight_read(
    tmp_path, monkeypatch, ending, codec, options, recent_bytes
):
    monkeypatch.setattr("foveate.formats.video.movie.RECENT_BYTES", recent_bytes)
    path = movie(tmp_path / f"a{ending}", moving_frames(90), codec, "yuv420p", g="14", **options)
    with av.open(str(path)) as container:
        straight = [frame.to_ndarray()[:48] for frame in container.decode(video=0)]
    video = open_video(path)
    assert (video.numbers.tolist(), video.rate) == (list(range(90)), pytest.approx(50))
    for index in np.random.default_rng(0).integers(90, size=100):
        assert np.array_equal(video.frame(index), straight[index]), index
    assert np.array_equal(list(video.frames(41, 77)), straight[41:77])


@pytest.mark.parametrize(
    ("name", "codec", "pixels", "frames"),
    [
        ("a.avi", "rawvideo", "gray", FRAMES),
        ("a.avi", "rawvideo", "bgr24", FRAMES),
        ("a.avi", "ffv1", "gray16le", DEEP),
        ("a.mov", "png", "gray16be", DEEP),
        ("clock 12;30 é.mov", "png", "gray", FRAMES),
    ],
)
def test_lossless_movies_keep_their_full_depth(tmp_path, name, codec, pixels, frames):
    video = open_video(movie(tmp_path / name, frames, codec, pixels))
    assert video.frame(7).dtype == frames.dtype
    assert np.array_equal(video.frame(7), frames[7])
    assert np.array_equal(list(video.frames()), frames)


def test_a_bottom_up_avi_with_a_palette_is_upright(tmp_path):
    """As ImageJ and Phantom's software write it."""
    path, greys = tmp_path / "a.avi", np.c_[np.full(256, 255), np.repeat(np.arange(256)[:, None], 3, 1)]
    with av.open(str(path), "w") as container:
        stream = container.add_stream("rawvideo", 50)
        stream.cctx.height, stream.cctx.width, stream.cctx.pix_fmt = 48, 64, "pal8"
        for frame in FRAMES[:, ::-1].copy():
            container.mux(stream.encode(av.VideoFrame.from_ndarray((frame, greys.astype(np.uint8)), "pal8")))
    content = bytearray(path.read_bytes())
    struct.pack_into("<i", content, content.index(b"strf") + 16, 48)  # A positive height means bottom-up.
    path.write_bytes(content)
    assert np.array_equal(open_video(path).frame(3), FRAMES[3])


def test_frames_that_an_edit_list_trims_off_are_not_counted(tmp_path):
    path = movie(tmp_path / "a.mp4", moving_frames(40), "libx264", "yuv420p", ticks=range(-5, 35), g="12")
    with av.open(str(path)) as container:
        straight = [frame.to_ndarray()[:48] for frame in container.decode(video=0)]
    video = open_video(path)
    assert len(video) == len(straight) == 35
    assert np.array_equal([video.frame(index) for index in range(34, -1, -1)], straight[::-1])


def test_threads_may_share_a_movie(tmp_path):
    video = open_video(movie(tmp_path / "a.mp4", moving_frames(40), "libx264", "yuv420p", g="8"))
    order = np.random.default_rng(0).permutation(40)
    with ThreadPoolExecutor(3) as pool:
        assert np.array_equal(list(pool.map(video.frame, order)), np.array(list(video.frames()))[order])


@pytest.mark.parametrize(
    "options",
    [{}, {"compression": "lzw"}, {"bigtiff": True}, {"byteorder": ">"}, {"imagej": True, "truncate": True}],
)
def test_multi_page_tiff(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", DEEP, **options)
    assert np.array_equal(list(open_video(tmp_path / "a.tif").frames()), DEEP)


def test_floating_point_frames_share_one_scale(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif",
        np.float32([FRAMES[0] / 255, FRAMES[0] / 510, FRAMES[0] / 10, -1.0 * FRAMES[0], FRAMES[0]]),
    )
    video = open_video(tmp_path / "a.tif")
    assert video.frame(1).dtype == np.uint16
    np.testing.assert_allclose(video.frame(1), video.frame(0) / 2, atol=1)
    for index in (2, 3):
        with pytest.raises(InputError, match="negative or far brighter"):
            video.frame(index)


def test_tiff_rate_and_inversion(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", FRAMES, imagej=True, metadata={"finterval": 0.004, "axes": "TYX"})
    tifffile.imwrite(tmp_path / "b.tif", FRAMES, photometric="miniswhite")
    assert open_video(tmp_path / "a.tif").rate == pytest.approx(250)
    assert np.array_equal(open_video(tmp_path / "b.tif").frame(2), 255 - FRAMES[2])


def test_cine_has_sensor_counts_and_the_rate_of_its_time_stamps(tmp_path):
    video = open_video(cine(tmp_path / "a.cine", DEEP))
    assert np.array_equal(list(video.frames()), DEEP)
    assert (video.rate, video.numbers[0]) == (pytest.approx(500), -3)
    with pytest.raises(InputError, match="packed to 12 bits"):
        open_video(cine(tmp_path / "b.cine", DEEP, packing=1024))


def test_a_packed_cine_is_as_pycine_reads_it(data, tmp_path):
    made = cine(tmp_path / "a.cine", moving_frames(top=1023), packing=256)
    for path in made, data / "files/cine_packed/pycine_chart1.cine":
        assert np.array_equal(list(open_video(path).frames()), list(read_frames(path)[0]))
    flagged = open_video(cine(tmp_path / "b.cine", moving_frames(top=1023), packing=256, flip=1))
    assert np.array_equal(flagged.frame(3), open_video(made).frame(3)[::-1])
    assert (flagged.rate, flagged.numbers[0]) == (pytest.approx(500), -3)


def test_deflated_and_12_bit_jpeg_angiograms(data):
    plain, deflated, lossy = (
        open_video(data / f"faults/xa_codecs/{name}.dcm") for name in ("plain", "deflated", "jpeg12")
    )
    frames = np.array(list(plain.frames()), float)
    assert np.array_equal(list(deflated.frames()), frames) and np.array_equal(deflated.frame(1), frames[1])
    assert np.abs([*lossy.frames(0, 2), lossy.frame(2)] - frames).mean() < 0.002 * frames.max()


@pytest.mark.parametrize(("name", "rate"), [("a500.mov", 500), ("a750.wmv", 750)])
def test_coarse_time_stamps_invent_no_gaps(data, name, rate):
    video = open_video(data / "faults/coarse_time_stamps" / name)
    assert (video.rate, video.numbers.tolist()) == (pytest.approx(rate), list(range(200)))


@pytest.mark.parametrize(("rate", "clock"), [(500, 600), (375, 600), (700, 1000), (960, 1000)])
def test_frames_that_were_really_dropped_show_through_coarse_time_stamps(rate, clock):
    kept = np.delete(np.arange(400), [57, 230, 231])
    found, numbers = even_rate(np.floor(kept * clock / rate + 0.3).astype(int), 1 / clock)
    assert (found, numbers.tolist()) == (rate, kept.tolist())


@pytest.mark.parametrize(("rate", "stated", "clock"), [(250, 600, 600), (400, 0, 1000), (29.97, 29.97, 1000)])
def test_the_rounding_of_the_last_time_stamp_does_not_change_the_rate(rate, stated, clock):
    ticks = np.round(np.arange(120) * clock / rate).astype(int)
    assert round_rate(ticks, 1 / clock, np.arange(120), stated) == rate


def test_chance_drops_on_a_clock_of_one_tick_a_frame_are_not_taken_for_rounding():
    for seed in range(40):
        dropped = np.random.default_rng(seed).integers(1, 299, 4 + seed // 4)
        assert even_rate(np.delete(np.arange(300), dropped), 1 / 250) is None


def test_dicom_follows_the_frame_increment_pointer(tmp_path):
    steps = [0, 20, 20, 40, *[20] * 8]
    path = angiogram(
        tmp_path / "IM1", DEEP, FrameTime=99, FrameTimeVector=steps, FrameIncrementPointer=0x00181065
    )
    video = open_video(path)
    assert np.array_equal([*video.frames(0, 5), *video.frames(5)], DEEP)
    assert (video.rate, video.numbers[:5].tolist()) == (pytest.approx(50), [0, 1, 2, 4, 5])
    with pytest.raises(InputError, match="not an X-ray video"):
        open_video(angiogram(tmp_path / "ct", DEEP, Modality="CT"))


@pytest.mark.parametrize(
    ("pattern", "first"),
    [("cam1_{}.png", 3), ("{}.tif", 0), ("shot-{}.png", 1), ("run_{}.TIFF", -5), ("f{}_cam2.png", 7)],
)
def test_a_folder_is_in_the_order_of_its_numbers(tmp_path, pattern, first):
    path = folder(tmp_path / "a", DEEP, range(first, first + 12), pattern)
    (path / f"._{pattern.format(4)}").write_bytes(b"resource fork")
    (path / "notes.txt").write_text("50 kV")
    video = open_video(path)
    assert video.numbers.tolist() == list(range(first, first + 12))
    assert np.array_equal(list(video.frames()), DEEP)


def test_a_folder_of_two_cameras_or_of_two_sizes_is_refused(tmp_path):
    with pytest.raises(InputError, match="folder of its own"):
        open_video(folder(tmp_path / "a", FRAMES[:4], ["1_1", "1_2", "2_1", "2_2"], "cam{}.png"))
    with pytest.raises(InputError, match="frame 1 is 10 × 48"):
        open_video(folder(tmp_path / "b", [FRAMES[0], FRAMES[1, :, :10]], [1, 2])).frame(1)


def _tiff(path):
    with tifffile.TiffWriter(path) as file:
        for frame in FRAMES:
            file.write(frame, contiguous=False)
    return path


@pytest.mark.parametrize(
    "write",
    [
        lambda at: movie(at / "a.avi", moving_frames(60)),
        lambda at: movie(at / "a.avi", moving_frames(200), "mpeg4", "yuv420p"),
        lambda at: movie(at / "a.mkv", moving_frames(60)),
        lambda at: movie(at / "a.mov", moving_frames(60), muxing={"movflags": "faststart"}),
        lambda at: cine(at / "a.cine", DEEP),
        lambda at: cine(at / "a.cine", DEEP // 4, packing=256),
        lambda at: _tiff(at / "a.tif"),
    ],
)
def test_a_cut_short_file_is_refused_unless_its_whole_frames_are_asked_for(tmp_path, write):
    path = write(tmp_path)
    whole, content = list(open_video(path).frames()), path.read_bytes()
    for share in (0.55, 0.7, 0.8):
        path.write_bytes(content[: int(share * len(content))])
        with pytest.raises(CutShort, match=f"{path.name}: is cut short"):
            open_video(path)
        rest = list(open_video(path, partial=True).frames())
        assert 0 < len(rest) < len(whole)
        assert np.array_equal(rest, whole[: len(rest)])


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "does not exist"), (b"", "is empty"), (b"#EXTM3U\nother.avi\n", "is not a video")],
)
def test_what_is_no_video_is_named(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.avi").write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.avi: {cause}"):
        open_video(tmp_path / "a.avi")


def test_a_frame_past_the_limit_is_refused_from_its_header(tmp_path):
    Image.new("1", (9000, 9000)).save(tmp_path / "a.png")
    for path in (tmp_path / "a.png", angiogram(tmp_path / "a.dcm", FRAMES, Rows=9000, Columns=9000)):
        with pytest.raises(InputError, match="more than the limit"):
            open_video(path)


@pytest.mark.parametrize("name", ["a.mp4", "a.avi"])
def test_a_written_movie_reads_back(tmp_path, name):
    write_movie(tmp_path / name, np.repeat(FRAMES[:, :47, :63, None], 3, axis=3), 25)
    with av.open(str(tmp_path / name)) as container:
        read = np.array([frame.to_ndarray(format="gray") for frame in container.decode(video=0)])
        assert container.streams.video[0].average_rate == 25
    assert np.abs(read[:, :47, :63].astype(int) - FRAMES[:, :47, :63]).mean() < 4


def test_a_failed_movie_leaves_no_file(tmp_path):
    def frames():
        yield from FRAMES
        raise InputError("the source broke off")

    with pytest.raises(InputError):
        write_movie(tmp_path / "a.mp4", frames(), 25)
    assert not list(tmp_path.iterdir())
