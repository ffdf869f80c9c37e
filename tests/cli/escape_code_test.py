"""What a guest can send to a terminal."""

import os
import pty
import subprocess
import tty

from harness import TALLY, CommandTest

RESET = b"\x1b[0m"


def writing(text, port="(current-output-port)"):
    """A program that writes TEXT a byte at a time."""
    return f"(for-each (lambda (byte) (write-u8 byte {port})) '({' '.join(map(str, text))}))"


class EscapeCodeTest(CommandTest):
    def shown(self, *arguments):
        controller, terminal = pty.openpty()
        tty.setraw(terminal)
        shown = b""
        with subprocess.Popen([TALLY, *arguments], stdout=terminal, stderr=terminal):
            os.close(terminal)
            try:
                while piece := os.read(controller, 65536):
                    shown += piece
            except OSError:  # the other end has been closed
                pass
        os.close(controller)
        return shown

    def test_controls_become_question_marks(self):
        for text, expected in [
            (b"\x1b]0;title\x07", b"?]0;title?"),
            (b"\x1b[2J\x1b[6n\x1bc\x08\x7f", b"?[2J?[6n?c??"),
            (b"\xc2\x9b2J \x9b2J", b"??2J ?2J"),
            (b"\x1b[8m\x1b[1;8m\x1b[38;5;1;8m\x1b[>4;2m", b"?[8m?[1;8m?[38;5;1;8m?[>4;2m"),
            (b"\x1b[" + b"0" * 99 + b"m", b"?[" + b"0" * 99 + b"m"),
            ("\t°λ€😀\r\n".encode(), "\t°λ€😀\r\n".encode()),
        ]:
            for port in "(current-output-port)", "(current-error-port)":
                self.assertEqual(self.shown("sandbox", "-e", writing(text, port)), expected)

    def test_colours_pass_and_end_with_the_guests_text(self):
        text = b"\x1b[1;31ma\x1b[38;5;8mb\x1b[48;2;8;11;255mc"
        self.assertEqual(self.shown("sandbox", "-e", writing(text)), text + RESET)
        host = f"""(sandbox-eval (make-sandbox 'output-port (current-output-port)) '{writing(text)})
                   (display "host")"""
        self.assertEqual(self.shown("-e", host), text + RESET + b"host")

    def test_long_text_comes_whole(self):
        program = '(display "\\x1b;[3" p) (display (make-string 20000 #\\1) p)'
        program = "(define p (current-error-port))" + program
        self.assertEqual(self.shown("sandbox", "-e", program), b"?[3" + b"1" * 20000)

    def test_a_guests_isolate_is_filtered_too(self):
        program = """(isolate-wait (make-isolate '(begin (define (f c) (display "\\x1b;c"))) 'f))"""
        self.assertEqual(self.shown("sandbox", "--allow-isolates", "-e", program), b"?c")

    def test_so_is_a_guest_in_a_trusted_isolate(self):
        program = """(isolate-wait (make-isolate '(begin (define (f c)
                       (display "\\x7;")
                       (sandbox-eval (make-sandbox 'output-port (current-output-port))
                                     '(display "\\x1b;c")))) 'f))"""
        self.assertEqual(self.shown("-e", program), b"\x07?c")

    def test_a_pipe_and_a_trusted_program_get_every_byte(self):
        program = writing(bytes(range(256)))
        piped = subprocess.run([TALLY, "sandbox", "-e", program], capture_output=True)
        self.assertEqual(piped.stdout, bytes(range(256)))
        self.assertEqual(self.shown("-e", program), bytes(range(256)))
