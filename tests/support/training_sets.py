"""Small training sets whose every photo says which it is, and readers of what `export` writes."""

import io
import json
import tarfile

from PIL import Image

ANIMALS = "dog cat horse sheep zebra bird cow bear".split()
PLACES = "beach road field bridge porch hill lawn path".split()
# By the sample's number.
FAULTS = {
    3: ("cut_off", "A horse stands on a hill. Behind it there is a fence and a"),
    7: ("refusal", "I'm sorry, but I can't help with that."),
    12: ("empty", ""),
    16: ("loop", "A cow lies on a lawn. " + "The grass is green. " * 6),
    21: ("boilerplate", "Bear on a path - royalty free stock photo"),
}


def photo(number, form="JPEG"):
    """Its width is its number and ten."""
    Image.new("RGB", (number + 10, 8), (number % 16 * 16, number // 16 * 16, 240)).save(
        file := io.BytesIO(), form
    )
    return file.getvalue()


def caption(number):
    return f"A {ANIMALS[number % 8]} rests on the {PLACES[number // 8 % 8]}."


def noisy_caption(number):
    return FAULTS[number][1].strip() if number in FAULTS else caption(number)


def sample(number, key=None):
    key, text = key or f"{number:05}", noisy_caption(number)
    fields = {
        "url": f"https://example.com/{number}",
        "caption": text,
        "size": number / 2,
        "faces": [[number, 1]],
    }
    files = {
        "jpg": photo(number),
        "txt": text.encode(),
        "json": json.dumps(fields).encode(),
        "cls": b"%d" % number,
    }
    return {f"{key}.{suffix}": content for suffix, content in files.items()}


def write_tar(path, files):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz" if path.suffix == ".gz" else "w") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))


def write_shards(folder, count=24, size=6, *, restarting=False, suffix=".tar"):
    for start in range(0, count, size):
        samples = (sample(n, f"{n - start:05}" if restarting else None) for n in range(start, start + size))
        write_tar(folder / f"{start // size:02}{suffix}", {k: v for one in samples for k, v in one.items()})
    return folder


def write_sidecars(folder, count=24):
    for number in range(count):
        (own := folder / ("even", "odd")[number % 2]).mkdir(parents=True, exist_ok=True)
        (own / f"{number:05}.jpg").write_bytes(photo(number))
        (own / f"{number:05}.txt").write_text(noisy_caption(number))
    return folder


def clean_captions(count=24):
    """What `curate --trim` leaves, by number."""
    trimmed = {3: "A horse stands on a hill.", 16: "A cow lies on a lawn. The grass is green."}
    return {number: caption(number) for number in range(count) if number not in FAULTS} | trimmed


def tar_files(path):
    with tarfile.open(path) as tar:
        return {one.name: tar.extractfile(one).read() for one in tar}


def loaded(folder, form, cache):
    """Each caption by the number of its photo, as the trainers' libraries read an export."""
    import datasets
    import webdataset

    if form == "sidecar":
        pairs = [(Image.open(one), one.with_suffix(".txt").read_text()) for one in folder.rglob("*.jpg")]
    elif form == "webdataset":
        shards = webdataset.WebDataset(sorted(map(str, folder.rglob("*.tar"))), shardshuffle=False)
        pairs = list(shards.decode("pil").to_tuple("jpg;png", "txt"))
    else:
        splits = datasets.load_dataset(form, data_dir=str(folder), cache_dir=str(cache)).values()
        pairs = [(row["image"], row["text"]) for rows in splits for row in rows]
    found = {image.width - 10: text for image, text in pairs}
    assert len(found) == len(pairs)
    return found


def versions(folder):
    return {
        file: (file.stat().st_ino, file.stat().st_mtime_ns)
        for file in folder.rglob("[!.]*")
        if file.is_file()
    }
