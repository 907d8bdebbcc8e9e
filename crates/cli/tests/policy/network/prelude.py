import errno
import http.client
import os
import socket
import sys
import threading
import urllib.parse


def proxy():
    address = urllib.parse.urlsplit(os.environ["http_proxy"])
    return socket.create_connection((address.hostname, address.port))


def send(connection, text):
    connection.sendall(text.replace("PORT", str(port)).replace("\n", "\r\n").encode())


def reply(connection, method="GET"):
    response = http.client.HTTPResponse(connection, method=method)
    response.begin()
    return response.status, response.read().decode()


def ask(text, connection=None):
    connection = connection or proxy()
    send(connection, text)
    return reply(connection, text.split(" ")[0])


def get(host, path="/page", connection=None):
    return ask(f"GET http://{host}:PORT{path} HTTP/1.1\n\n", connection)


def tunnel(host):
    connection, head = proxy(), b""
    send(connection, f"CONNECT {host}:PORT HTTP/1.1\n\n")
    while not head.endswith(b"\r\n\r\n"):
        head += connection.recv(1) or sys.exit("closed")
    assert head.startswith(b"HTTP/1.1 200"), head
    return connection


def rest(connection):
    return connection.makefile("rb").read()


def outcome(action, *arguments):
    try:
        action(*arguments)
        return "ok"
    except OSError as error:
        return errno.errorcode[error.errno]


def dial(host, port):
    return outcome(
        socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET).connect, (host, port)
    )
