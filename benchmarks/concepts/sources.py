"""Where the photos come from. None of them is part of this repository.

They are laid out as PHOTOS/SOURCE/CONDITION/CLASS/*.jpg, at most 448 pixels a side. A folder holds
the 250 files with the lowest Git object ids, or as many as its row says. A file's name is its stem
in the source (other characters than letters, digits and `-` become `_`, cut to 50), a dash and the
first six digits of that id. Views of one house or one road scene share a name instead, so that
they fall in the same half.
"""

from typing import NamedTuple


class Source(NamedTuple):
    credit: str
    repository: str
    folders: str


SOURCES = {
    "pacs": Source(
        "PACS, by Li, Yang, Song and Hospedales, 2017",
        "MachineLearning2020/Homework3-PACS",
        "The source's styles and classes, without `person`.",
    ),
    "houses": Source(
        "Houses Dataset, by Ahmed and Moustafa, 2016",
        "emanhamed/Houses-dataset",
        "`bathroom`, `bedroom`, `frontal` and `kitchen`, each with the classes `cheap` (under "
        "$499,000) and `dear` (over $547,900). A file's name is the number of its house.",
    ),
    "intel": Source(
        "Intel Image Classification, published by Intel and Analytics Vidhya",
        "luangtatipsy/intel-image-classification",
        "`ground`, with the classes of seg_test. `glacier` and `mountain` have 440 files.",
    ),
    "rsscn7": Source(
        "RSSCN7, by Zou, Ni, Zhang and Wang, 2015",
        "palewithout/RSSCN7",
        "`aerial`, with `forest`, `houses` (fResident), `industry` and `water` (dRiverLake).",
    ),
    "pexels": Source(
        "Photographers on Pexels, sorted by the repository's author",
        "jayeshsaita/Day-Night-Classifier",
        "`day/scene` has 460 files, and `night/scene` has 300.",
    ),
    "roadscene": Source(
        "RoadScene, by Xu, Ma, Le, Jiang and Guo, 2020, from FLIR's videos",
        "hanna-xu/RoadScene",
        "`thermal/road` is cropinfrared, and `visible/road` is crop_LR_visible. Files keep their "
        "names.",
    ),
    "ruie": Source(
        "RUIE, by Liu, Fan, Zhu, Hou and Luo, 2020",
        "dlut-dimt/Realworld-Underwater-Image-Enhancement-RUIE-Benchmark",
        "`underwater/seabed` is drawn from the grades A to C of UIQS.",
    ),
}
