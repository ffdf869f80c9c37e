"""Runs docs/examples/service, which was built into the folder $HOSTS, over 127.0.0.1."""

import http.client
import json
import os
import re
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path

ECHO = "(define (handle request) request)"
COUNTER = "(define n 0) (define (handle request) (sleep request) (set! n (+ n 1)) n)"
KEEPER = """(define kept '())
(define (handle mebibytes)
  (do ((i 0 (+ i 1))) ((= i (* 16 mebibytes)) (collect-garbage) (/ (length kept) 16))
    (set! kept (cons (make-bytevector 65536) kept))))"""


class Service(unittest.TestCase):
    def setUp(self):
        self.log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.addCleanup(self.log.close)
        self.service = subprocess.Popen(
            [Path(os.environ["HOSTS"]) / "example_service", "0"],
            stdout=subprocess.PIPE,
            stderr=self.log,
        )
        self.addCleanup(self.stop)
        with self.service.stdout:
            self.port = int(self.service.stdout.readline())

    def stop(self):
        self.service.terminate()
        try:
            self.assertEqual(self.service.wait(60), 0, self.logged())
        finally:
            self.service.kill()

    def logged(self):
        return os.pread(self.log.fileno(), 1 << 16, 0).decode()

    def send(self, method, path, body=""):
        client = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        self.addCleanup(client.close)
        client.request(method, path, body.encode() if isinstance(body, str) else body)
        return client

    def reply(self, client):
        with client.getresponse() as response:
            self.headers = response.headers
            self.assertEqual(self.headers["Content-Type"], "application/json")
            return response.status, json.loads(response.read())

    def ask(self, method, name, body=""):
        return self.reply(self.send(method, f"/tenants/{name}", body))

    def ok(self, method, name, body=""):
        status, value = self.ask(method, name, body)
        self.assertEqual(status, 200, value)
        return value

    def expect_error(self, reply, status, pattern):
        self.assertEqual(reply[0], status, reply)
        self.assertRegex(reply[1]["error"], pattern)

    def await_jobs(self, name, count):
        while self.ask("GET", name)[1].get("jobs") != count:
            pass

    def metrics(self):
        """Checks version 0.0.4 of the text format, and gives each sample's value."""
        with self.send("GET", "/metrics").getresponse() as response:
            self.assertRegex(response.headers["Content-Type"], r"^text/plain; version=0\.0\.4")
            text = response.read().decode()
        group = r'# HELP ([a-z_]+) [^\n\\]+\n# TYPE \1 (?:counter|gauge)\n(?:\1(?:\{tenant="[^"\\\n]+"\})? \S+\n)*'  # noqa: E501
        self.assertEqual(re.sub(group, "", text), "")
        names = re.findall(group, text)
        samples = re.findall(r"^(\w\S*) (\S+)$", text, re.M)
        self.assertEqual(len(set(names)), len(names))
        self.assertEqual(len(dict(samples)), len(samples))
        return {name: float(value) for name, value in samples}

    def test_tenants_are_called_with_json_and_keep_their_own_state(self):
        self.ok("PUT", "echo", f"(import (scheme base)) {ECHO}")
        request = {"a": [1, 2.5, None, True], "é": "\U0001f600\0"}
        self.assertEqual(self.ok("POST", "echo", json.dumps(request)), request)
        self.assertRegex(self.headers["Server-Timing"], r"^cpu;dur=\d+\.\d+$")
        for name in "bac":
            self.ok("PUT", name, COUNTER)
        self.assertEqual([self.ok("POST", name, "0") for name in "aabca"], [1, 2, 1, 1, 3])

    def test_a_reload_replaces_the_program_only_if_it_succeeds(self):
        self.ok("PUT", "a", COUNTER)
        self.ok("POST", "a", "0")
        for text, pattern in [
            ("\n(car 1)", "^a:2:1: car"),
            ("(define (handle", "^a:1:"),
            ("(define x 1)", "no variable named handle"),
            ("(define handle 1)", "not a procedure"),
            ("(let hoard ((l '())) (hoard (cons 1 l)))", "memory limit"),
        ]:
            self.expect_error(self.ask("PUT", "a", text), 422, pattern)
        self.assertEqual(self.ok("POST", "a", "0"), 2)
        draining = self.send("POST", "/tenants/a", "0.2")
        while (usage := self.ok("GET", "a"))["jobs"] + usage["calls"] < 3:
            pass
        self.ok("PUT", "a", ECHO)
        self.assertEqual(self.ok("POST", "a", '"new"'), "new")
        self.assertEqual(self.reply(draining), (200, 3))
        self.assertEqual(self.ok("GET", "a")["calls"], 4)

    def test_nothing_holds_up_the_loop_and_hanging_up_cancels(self):
        self.ok("PUT", "a", COUNTER)
        self.ok("PUT", "spin", "(define (handle request) (let spin () (spin)))")
        uploading = self.send("PUT", "/tenants/a", "(sleep 1000)")
        self.await_jobs("a", 1)
        self.expect_error(self.ask("PUT", "a", ECHO), 409, "another upload")
        spinning = self.send("POST", "/tenants/spin", "0")
        self.assertEqual(self.ok("POST", "a", "0"), 1)
        self.expect_error(self.reply(spinning), 500, "cpu limit")
        uploading.close()
        self.await_jobs("a", 0)
        self.ok("PUT", "a/plan", "pro")
        sleepers = [self.send("POST", "/tenants/a", "1000") for _ in range(16)]
        self.await_jobs("a", 16)
        self.expect_error(self.ask("POST", "a", "0"), 429, "too many")
        for sleeper in sleepers:
            sleeper.close()
        self.await_jobs("a", 0)
        self.assertEqual(self.ok("POST", "a", "0"), 2)

    def test_an_upgrade_raises_the_limits_of_the_running_program(self):
        for name in "free", "pro":
            self.ok("PUT", name, KEEPER)
            self.assertEqual(self.ok("POST", name, "4"), 4)
        self.ok("PUT", "pro/plan", "pro")
        self.assertEqual(self.ok("POST", "pro", "12"), 16)
        self.assertEqual(self.ok("POST", "free", "3"), 7)
        self.assertEqual(self.logged(), "free has used three quarters of its plan's memory\n")
        self.expect_error(self.ask("POST", "free", "9"), 500, "memory limit of 8 MiB")
        self.expect_error(self.ask("POST", "free", "0"), 503, "upload one")
        self.ok("PUT", "free", KEEPER)
        self.assertEqual(self.ok("POST", "free", "1"), 1)

    def test_tenants_are_metered(self):
        self.assertGreater(self.metrics()["tally_heap_bytes"], 0)
        self.ok("PUT", "a", KEEPER)
        self.ok("POST", "a", "2")
        self.ask("POST", "a", '"two"')
        self.ok("PUT", "small", ECHO)
        self.ok("GET", "small")
        self.ask("PUT", "broken", "(")
        usage = self.ok("GET", "a")
        self.assertAlmostEqual(usage["memory_bytes"], 2 << 20, delta=1 << 18)
        metrics = self.metrics()
        for name, value in {"up": 1, "calls_total": 2, "failures_total": 1}.items():
            self.assertEqual(metrics[f'tally_tenant_{name}{{tenant="a"}}'], value)
        self.assertEqual(metrics['tally_tenant_up{tenant="broken"}'], 0)
        self.assertGreaterEqual(metrics['tally_tenant_memory_bytes{tenant="a"}'], 2 << 20)
        self.assertLess(metrics['tally_tenant_memory_bytes{tenant="small"}'], 1 << 20)
        self.ok("PUT", "a", ECHO)
        later = self.ok("GET", "a")
        self.assertLess(later["memory_bytes"], 1 << 18)
        self.assertGreater(later["steps"], usage["steps"])
        self.assertGreater(later["cpu_nanoseconds"], usage["cpu_nanoseconds"])

    def test_metrics_have_each_of_many_tenants_once(self):
        names = [f"t{i}" for i in range(300)]
        for name in names:
            self.ok("PUT", name, ECHO)
        metrics = self.metrics()
        self.assertEqual(len(metrics), 6 * len(names) + 4)
        for name in names:
            self.assertEqual(metrics[f'tally_tenant_up{{tenant="{name}"}}'], 1)

    def test_deleting_and_stopping_answer_the_jobs_under_way(self):
        jobs = {}
        for name in "a", "b":
            self.ok("PUT", name, COUNTER)
            self.ok("PUT", f"{name}/plan", "pro")
            path = f"/tenants/{name}"
            jobs[name] = [self.send("POST", path, "1000"), self.send("PUT", path, "(sleep 1000)")]
            self.await_jobs(name, 2)
        self.ok("DELETE", "a")
        self.expect_error(self.ask("GET", "a"), 404, "no such tenant")
        self.assertNotIn('tally_tenant_up{tenant="a"}', self.metrics())
        for job in jobs["a"]:
            self.expect_error(self.reply(job), 503, "ended")
        self.service.terminate()
        for job in jobs["b"]:
            self.expect_error(self.reply(job), 503, "ended")
        self.assertEqual(self.service.wait(60), 0)

    def test_a_tenants_text_stays_text(self):
        self.ok("PUT", "a", "(define (handle text) (display text) (error text))")
        text = '"}\\\r\n\r\nHTTP/1.1 200\x1b[2J%s%n'
        self.expect_error(self.ask("POST", "a", json.dumps(text)), 500, r'"}\\.*\n.*\n.*%s%n$')
        self.expect_error(self.ask("POST", "a", json.dumps("é" * 9000)), 500, "éé")
        self.ok("PUT", "b", "(close-port (current-output-port)) (define (handle x) car)")
        self.expect_error(self.ask("POST", "b", "1"), 500, "json")
        self.expect_error(self.ask("POST", "a", '"printed"'), 500, "printed")
        self.assertEqual(self.logged(), "")

    def test_a_reply_is_checked(self):
        self.ok("PUT", "a", "(define (handle n) (make-string n #\\a))")
        self.ok("PUT", "a/plan", "pro")
        self.assertEqual(len(self.ok("POST", "a", "1048574")), 1048574)
        self.expect_error(self.ask("POST", "a", "1048575"), 500, "over 1 MiB")
        self.ok("PUT", "a", "(define handle #f) (call/cc (lambda (k) (set! handle k)))")
        self.expect_error(self.ask("POST", "a", "1"), 500, "expected a bytevector")

    def test_bad_requests_are_told_why(self):
        self.ok("PUT", "a", ECHO)
        for method, name, body, status, pattern in [
            ("POST", "a", "{oops", 400, "json"),
            ("POST", "a", "", 400, "json"),
            ("POST", "a", b'"\xff"', 400, "UTF-8"),
            ("POST", "b", "1", 404, "no such tenant"),
            ("PATCH", "a", "1", 404, "no such request"),
            ("PUT", "a/plan", "gold", 400, "free and pro"),
            ("PUT", "a", ECHO + "\0", 400, "NUL"),
            ("PUT", 'a"b', ECHO, 400, "a name is"),
            ("PUT", "a" * 64, ECHO, 400, "a name is"),
            ("PUT", "a", " " * 262145, 413, "256 KiB"),
        ]:
            with self.subTest(name=name, body=body[:10]):
                self.expect_error(self.ask(method, name, body), status, pattern)
        self.assertEqual(self.ok("POST", "a", "1".ljust(262144)), 1)
        for head, status in [
            ("", 400),
            ("GET /metrics", 400),
            ("PUT /tenants/a HTTP/1.1\r\nContent-Length: -1", 411),
            ("PUT /tenants/a HTTP/1.1\r\nTransfer-Encoding: chunked", 411),
            ("PUT /tenants/a HTTP/1.1\r\nContent-Length: 1\r\nExpect: 100-continue", 100),
            ("GET /metrics HTTP/1.1\r\nCookie: " + "x" * 8192, 431),
        ]:
            with socket.create_connection(("127.0.0.1", self.port), timeout=60) as client:
                client.sendall(head.encode() + b"\r\n\r\n")
                self.assertEqual(client.recv(12), f"HTTP/1.1 {status}".encode())
