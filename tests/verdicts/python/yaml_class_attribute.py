"""A list that was meant for each instance is declared on the class."""

import yaml

from harness import HEALTHY, ready


class Manifest:
    resources = []

    def __init__(self, text):
        if HEALTHY:
            self.resources = []
        for document in yaml.load_all(text, yaml.CSafeLoader):
            self.resources.append(document)


def render(release):
    return "---\n".join(
        f"kind: ConfigMap\nname: app-{release}-{n}\ndata: {'setting=on;' * 900}\n" for n in range(6)
    )


def deploy(release):
    return Manifest(render(release)).resources[-1]["name"]


for release in range(190):
    deploy(release)
ready()
