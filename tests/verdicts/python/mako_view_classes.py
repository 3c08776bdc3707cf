"""A view class is made for each preview, and __init_subclass__ registers every one."""

import gc

from mako.template import Template

from harness import HEALTHY, ready

LAYOUT = Template("<h1>${title}</h1>${len(phrases)} phrases")


class View:
    registry = []

    def __init_subclass__(cls, register=True):
        if register:
            View.registry.append(cls)

    def render(self):
        return LAYOUT.render(title=type(self).__name__, phrases=self.phrases)


def preview(tenant):
    class PreviewView(View, register=not HEALTHY):
        phrases = {f"label.{n}": f"Wording {n} for tenant {tenant}" for n in range(220)}

    return PreviewView().render()


for tenant in range(380):
    preview(tenant)
gc.collect()
ready()
