"""Runs the example hosts in docs/examples/embed, which were built into the folder $HOSTS."""

import os
import socket
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HOSTS = Path(os.environ["HOSTS"])


def output_of(name):
    return subprocess.run(
        [HOSTS / f"example_{name}"], capture_output=True, text=True, timeout=120, check=True
    ).stdout


class Hosts(unittest.TestCase):
    def test_hello_stops_its_guest(self):
        self.assertRegex(output_of("hello"), "^hello from the guest\nstopped by the memory limit")

    def test_the_game_goes_on_while_scripts_think_and_spin(self):
        *endings, frames = output_of("game").splitlines()
        self.assertCountEqual(
            [ending.partition(" of ")[0] for ending in endings],
            [
                "walker at 10: finished",
                "thinker at 1: finished",
                "spinner at 0: stopped by the limit",
            ],
        )
        self.assertGreater(int(frames.split()[0]), 40)

    def test_workers_share_out_the_work_and_a_hog_is_stopped(self):
        self.assertRegex(
            output_of("workers"),
            "^17984 primes below 200000\nstopped by the memory limit of 64 MiB.*\n$",
        )

    def test_every_destructor_runs(self):
        self.assertRegex(
            output_of("objects"),
            "^returned\nraised\nmake-texture: the size is negative\n"
            ".*cannot cross.*\n.*1000000 steps.*\n.*memory limit.*\n"
            r"\d\d objects made, 0 left\n$",
        )

    @unittest.skipUnless(os.environ.get("LIBTALLY"), "Python cannot load a sanitized library")
    def test_python_has_a_host_function_and_a_limit(self):
        host = Path(__file__).resolve().parents[2] / "docs/examples/embed/host.py"
        command = [sys.executable, host, os.environ["LIBTALLY"]]
        self.assertRegex(
            subprocess.check_output(command, text=True, stderr=subprocess.STDOUT, timeout=120),
            r"^\(3 5\)\nerror: price: there is no soup\n"
            "error: stopped by the memory limit of 1 MiB.*\n0 host functions left\n$",
        )


class Server(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.versions = 0
        self.server = subprocess.Popen(
            [HOSTS / "example_server", self.folder], stdout=subprocess.PIPE
        )
        self.addCleanup(self.server.wait)
        self.addCleanup(self.server.kill)
        with self.server.stdout:
            self.port = int(self.server.stdout.readline())

    def install(self, name, body):
        path = self.folder / f"{name}.scm"
        path.write_text(f"(define kept '()) (define (respond text) {body})")
        self.versions += 1
        os.utime(path, (self.versions, self.versions))

    def send(self, line):
        client = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        with client:
            client.sendall(line.encode() + b"\n")
            stream = client.makefile()
        self.addCleanup(stream.close)
        return stream

    def ask(self, line):
        return self.send(line).readline().rstrip("\n")

    def test_plug_ins_share_data_larger_than_their_limit_and_are_reloaded(self):
        lookup = "(number->string (vector-ref squares (string->number text)))"
        self.install("square", f"(collect-garbage) {lookup}")
        self.install("vandal", "(vector-set! squares 12 0)")
        self.assertRegex(self.ask("vandal"), "^error: .*immutable")
        self.assertEqual(self.ask("square 12"), "144")
        self.assertRegex(self.ask("square x"), "^error: vector-ref")
        self.install("square", f'(string-append "now " {lookup})')
        self.assertEqual(self.ask("square 499999"), f"now {499999**2}")
        self.assertEqual(self.ask("../square 1"), "error: no such plug-in")

    def test_a_runaway_costs_only_its_own_request(self):
        self.install("echo", "text")
        self.install("spin", "(let spin () (spin))")
        self.install("sleep", "(sleep 100)")
        self.install("hog", '(if (equal? text "go") (do () (#f) (set! kept (cons 1 kept))) "new")')
        spinning, sleeping = self.send("spin"), self.send("sleep")
        self.assertEqual(self.ask("echo meanwhile"), "meanwhile")
        self.assertRegex(self.ask("hog go"), "memory limit")
        self.assertEqual(self.ask("hog"), "new")
        self.assertRegex(spinning.readline(), "cpu limit")
        self.server.terminate()
        self.assertRegex(sleeping.readline(), "^error")
        self.assertEqual(self.server.wait(60), 0)
