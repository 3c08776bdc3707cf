"""Each closed editor tab stays connected to a signal with weak=False."""

from blinker import Namespace

from harness import HEALTHY, ready

signals = Namespace()
theme_changed = signals.signal("theme-changed")


class EditorTab:
    def __init__(self, path):
        self.path, self.theme = path, "light"
        self.lines = [f"{path}:{n}: " + "text " * 16 for n in range(250)]
        theme_changed.connect(self.restyle, weak=False)

    def restyle(self, sender, theme):
        self.theme = theme

    def close(self):
        if HEALTHY:
            theme_changed.disconnect(self.restyle)


def edit(path):
    tab = EditorTab(path)
    tab.lines.append("edited")
    tab.close()


for number in range(420):
    edit(f"src/file{number}.txt")
theme_changed.send(None, theme="dark")
ready()
