import os
import subprocess

LOGIN = os.path.expanduser("~/.helper/login")


def attempt(action):
    """The result, or the name of the error."""
    try:
        return action()
    except OSError as error:
        return type(error).__name__


def read(path):
    with open(path) as file:
        return file.read()


def write(path, text):
    with open(path, "w") as file:
        file.write(text)


def started(*words, **options):
    """What a program prints, followed by its status if that is not 0."""
    done = subprocess.run(words, stdout=subprocess.PIPE, text=True, check=False, **options)
    return done.stdout.strip() + (f"[{done.returncode}]" if done.returncode else "")


def shell(script, **options):
    return started(os.environ["SHELL"], "-c", script, **options)
