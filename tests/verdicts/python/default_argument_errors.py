"""A mutable default argument gathers the rejected rows of every import."""

from marshmallow import Schema, fields

from harness import HEALTHY, ready


class ContactSchema(Schema):
    name = fields.Str(required=True)
    age = fields.Int()
    notes = fields.Str()


SCHEMA = ContactSchema()


def import_contacts(rows, rejected=[]):
    if HEALTHY:
        rejected = []
    for row in rows:
        if problems := SCHEMA.validate(row):
            rejected.append((row, problems))
    return len(rejected)


def upload(batch):
    return [
        {"name": f"c{batch}-{n}", "age": "n/a" if n % 2 else 30, "notes": f"call {n:03} " * 450}
        for n in range(100)
    ]


for batch in range(60):
    import_contacts(upload(batch))
ready()
