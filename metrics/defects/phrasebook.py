"""The parts that the wordings of refusals, leaked prompts and boilerplate share, for text in lower case.

A wording is its cues and a pattern. The pattern is tried only on a text that has one of the cues, which keeps
a clean caption cheap. A cue is a plain word, or one of the marks in `MARKS`.
"""

Wordings = list[tuple[str, str]]

# A full stop is a cue only inside a word, `0` stands for three digits, and `字` for another script.
MARKS = r"[<\[{©®#@:_|?$%=]|\.(?=[a-z0-9])|\d{3}|[^\x00-\u024f\u2010-\u2027]"

# Of a sentence.
START = r"(?:^|(?<=[.!?:;\n\"*>\]#|(])|(?<=^-)|(?<=[.!?:;\n\"*>\]#|] )|(?<=\n- )|(?<=  ))"
END = r"(?= {0,2}(?:$|[.!\n|)\]]))"

PICTURE = r"(?:image|picture|photo(?:graph)?|pic)s?"
INPUT = rf"(?:{PICTURE}|file|attachment|content|request|input|prompt|upload|link|url)"
THE = r"(?:th(?:e|is|at|ese)|your|an?|any)(?: (?:given|following|provided|attached|uploaded|above|input))?"
OUTPUT = r"(?:caption|description|summary|alt[ -]text|answer|response|paragraph|sentence|prompt|tag)s?"
