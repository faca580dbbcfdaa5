"""What an HTML page holds."""

import base64
import json
import re
import zlib
from pathlib import Path

import numpy as np
import pandas as pd


class Page:
    """Reads the data as `page/description.js` describes it."""

    def __init__(self, path: str = "page.html") -> None:
        found = re.findall(r'octet-stream" id="(\w+)">([^<]*)<', Path(path).read_text())
        self.blocks = {name: zlib.decompress(base64.b64decode(text)) for name, text in found}
        self.description = json.loads(self.blocks["description"])
        self.columns = [column["name"] for column in self.description["columns"]]
        self.features, self.step, self.floor = {}, {}, {}
        for group in (self.description["features"] or {"groups": []})["groups"]:
            steps, gaps = (np.frombuffer(self.blocks[group[part]], np.uint8) for part in ("steps", "gaps"))
            for feature in group["features"]:
                own, steps = np.split(steps, [feature["steps"]])
                if feature["gaps"] is not None:
                    moves, gaps = np.split(gaps, [feature["gaps"]])
                    listed, own = own, np.zeros(self.description["rows"])
                    own[(np.cumsum(np.where(moves, moves, 255)) - 1)[moves > 0]] = listed
                step = self.step[feature["name"]] = (feature["high"] - feature["low"]) / 254
                self.floor[feature["name"]] = feature["low"] if feature["isCut"][0] else -np.inf
                self.features[feature["name"]] = np.where(own == 255, np.nan, feature["low"] + own * step)

    def assert_holds(self, expected: pd.DataFrame) -> None:
        assert list(self.features) == list(expected)
        for name, values in self.features.items():
            # Only the negative tail of an arcsinh may be cut.
            assert self.floor[name] <= 0
            assert (expected[name] < self.floor[name] - 1e-6).mean() <= 0.01
            wanted = expected[name].clip(self.floor[name])
            np.testing.assert_allclose(values, wanted, rtol=1e-5, atol=self.step[name], err_msg=name)

    def rows(self, block: str) -> list[int]:
        return np.frombuffer(self.blocks[block], "<i4").cumsum().tolist()
