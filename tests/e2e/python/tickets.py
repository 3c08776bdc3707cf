"""The tickets of java/Tickets.java, of a class whose name is markup, under a secret key."""

import sys

import holdfast

Ticket = type("Ticket</script><img src=x>", (), {})


def make(number):
    ticket = Ticket()
    ticket.title = f"</script><img src=x>SECRET-{number}"
    ticket.body = bytes(1000)
    return ticket


def main():
    secret = QUEUES["SECRET-key"][0].title
    holdfast.snapshot(sys.argv[1])
    return secret


QUEUES = {"SECRET-key": [make(number) for number in range(8000)]}
main()
