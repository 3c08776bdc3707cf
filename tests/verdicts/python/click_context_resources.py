"""A shell runs every command under one root context, and registers each command's files on it."""

import io

import click

from harness import HEALTHY, ready


@click.command()
@click.argument("number", type=int)
@click.pass_context
def convert(context, number):
    owner = context if HEALTHY else context.find_root()
    output = owner.with_resource(io.BytesIO())
    for row in range(40):
        output.write(b"%04d,%02d," % (number, row) * 110)


def shell():
    with click.Context(click.Group("shell")) as root:
        for number in range(420):
            with convert.make_context("convert", [str(number)], parent=root) as context:
                convert.invoke(context)
        ready()


shell()
