"""How the index looks at a catalogue's images. It goes by their pixels alone, never by a label."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from heapq import nsmallest
from zlib import crc32

from talktag.images.lists import Entry
from talktag.images.manifest import check_images
from talktag.images.preprocessing import above_noise
from talktag.images.refs import ImageRef, Images, Located
from talktag.settings.fields import Kind
from talktag.settings.inputs import Preprocessing

PICTURE = Preprocessing(size=160, background="white", repair=False)
# For a source in a field of empty sky. A radio map is cut at its own noise, so that brightness counts for little.
IN_A_FIELD = {
    "radio": Preprocessing(size=128, zoom=0.4, clip_noise=True, power=0.5),
    "sky": Preprocessing(size=128, zoom=0.4),
}
CLOSE_UP = Preprocessing(size=128)
SAMPLE, MOST_ERASED = 300, 0.05


def sample_images(listed: Iterable[Entry]) -> Images:
    """By a hash of the id, so that every shard takes the same, and it hardly changes when the catalogue grows."""
    sample = defaultdict(list)
    for _, own in nsmallest(SAMPLE, listed, key=lambda entry: crc32(entry[0].encode())):
        for name, located in own.items():
            sample[name].append(located)
    return sample


def view(kind: Kind, sample: Sequence[Located]) -> Preprocessing:
    """A source that fills its frame leaves no sky to measure the noise in, and cutting at that erases it."""
    if kind == "picture":
        return PICTURE
    erased = [not above_noise(each.pixels()).any() for each in check_images(sample) if isinstance(each, ImageRef)]
    return CLOSE_UP if sum(erased) > MOST_ERASED * len(erased) else IN_A_FIELD[kind]
