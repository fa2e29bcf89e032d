"""Simulated volunteers, who describe a source loosely and spell its tags as people do."""

import numpy as np

SPELLINGS = {
    "artefact": ["artefact"] * 4 + ["artifact", "artefacts"],
    "asymmetric": ["asymmetric"] * 5 + ["asymetric", "one-sided", "onesided", "corejet", "headtail", "hybrid"],
    "bent": ["bent", "bent", "wat", "WAT", "nat"],
    "compact": ["compact"] * 7 + ["Compact", "comapct"],
    "double": ["double"] * 4 + ["doublelobe", "doublelobe", "double-lobe", "Double_Lobe", "doubles"],
    "hourglass": ["hourglass"] * 6 + ["hour-glass", "hourglas"],
    "noir_ifrs": ["noir", "NoIR", "no-ir", "ifrs", "IFRS"],
    "overedge": ["overedge"] * 6 + ["over-edge", "overegde"],
    "restarted": ["restarted"] * 6 + ["re-started", "restrated"],
    "triple": ["triple"] * 7 + ["tripple", "triples"],
    "xshaped": ["xshaped", "xshaped", "x-shaped", "X_shaped"],
}
REMARKS = {
    "artefact": ["stripes all over the field", "those spokes cannot be real", "sidelobes from a bright source?"],
    "asymmetric": ["jet on one side only", "a core with a tail", "no counter jet that I can see"],
    "bent": ["the jets are swept back", "curved tails, perhaps in a cluster", "shaped like a horseshoe"],
    "compact": ["just one round blob", "unresolved and right on the galaxy", "a single point, no lobes"],
    "double": ["two lobes either side of the host", "2 components and no core", "a neat pair of lobes"],
    "hourglass": ["two blobs that touch", "pinched in the middle", "overlapping lobes, like a peanut"],
    "noir_ifrs": ["no host in the infrared", "nothing under the contours", "cannot find the galaxy"],
    "overedge": ["it runs out of the frame", "too large for this field", "the lobes go on past the border"],
    "restarted": ["inner and outer pairs of lobes", "4 components in a line", "a second outburst, maybe"],
    "triple": ["three in a row", "a core and two lobes", "3 components with the host in the middle"],
    "xshaped": ["faint wings across the jets", "looks like a cross", "two axes at right angles"],
}
CHATTER = [
    "Is this interesting?",
    "Not sure what to mark here.",
    "Nice one! #interesting",
    "The optical image shows an elliptical galaxy at this position.",
    "Is there a redshift for the galaxy in SDSS?",
    "A bright star in the infrared makes this hard.",
    "Thanks @simulated_volunteer_1, I agree.",
    "Hard to tell at this resolution.",
    "NVSS shows more diffuse emission than FIRST.",
]


def comments_on(traits: list[str], random: np.random.Generator) -> list[str]:
    """One to three comments. Tags are sometimes forgotten, and now and then wrong."""
    words = [str(random.choice(REMARKS[trait])) for trait in traits if random.random() < 0.6]
    tagged = [trait for trait in traits if random.random() < 0.88]
    if tagged and random.random() < 0.05:
        tagged.append(str(random.choice(list(SPELLINGS))))
    words += [f"#{random.choice(SPELLINGS[trait])}" for trait in tagged]
    chatter = random.choice(CHATTER, random.integers(0 if words else 1, 3), replace=False).tolist()
    return [" ".join(words), *chatter] if words else chatter
