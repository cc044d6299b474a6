"""Known defects of DAIC-WOZ, by interview number. They follow published descriptions, unchecked against the corpus."""

TRANSCRIPT_OFFSETS_S = {"318": 34.319917, "321": 3.8379167, "341": 6.1892, "362": 16.8582}
# Two accounts of 373 disagree, so this is their union.
INTERRUPTIONS_S = {"373": (352.0, 428.0), "444": (286.0, 387.0), "306": (290.0, 307.0)}
TRUNCATED_AT_SOURCE = ("440",)
