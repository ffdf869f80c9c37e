"""What `cmake --install` gives, once it has been moved from the prefix that it was given."""

import re
import shlex

from support import BUILD, CC, HERE, ROOT, PackageTest, dynamic_entries, example, run

CONSUMER = """
cmake_minimum_required(VERSION 3.18)
project(consumer C)
find_package(tally 999 QUIET)
if(tally_FOUND)
  message(FATAL_ERROR "a version that is too old was accepted")
endif()
find_package(tally 0.1 REQUIRED)
find_package(tally REQUIRED)
add_executable(shared hello.c)
target_link_libraries(shared PRIVATE tally::tally)
add_executable(static hello.c)
target_link_libraries(static PRIVATE tally::static)
"""


def defined_names(*arguments):
    lines = run("nm", "--defined-only", "--portability", *arguments).splitlines()
    return {line.split()[0] for line in lines if not line.endswith(":")}


class InstallTest(PackageTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        run("cmake", "--install", BUILD, "--prefix", cls.folder / "first")
        cls.prefix = (cls.folder / "first").rename(cls.folder / "moved")
        [cls.shared] = cls.prefix.rglob("libtally.so")
        cls.static = cls.shared.with_suffix(".a")
        cls.headers = sorted((cls.prefix / "include/tally").glob("*.h"))
        cls.exported = defined_names("--dynamic", cls.shared)

    def pkg_config(self, *arguments):
        environment = {"PKG_CONFIG_PATH": str(self.shared.parent / "pkgconfig")}
        return shlex.split(run("pkg-config", *arguments, environment=environment))

    def build_with_pkg_config(self, name, query, *extra):
        program = self.folder / name
        flags = self.pkg_config("--cflags", "--libs", *query)
        source = self.write("hello.c", example())
        run(CC, "-Wall", "-Wextra", "-Werror", source, *extra, "-o", program, *flags)
        return program

    def test_the_readme_has_the_example(self):
        self.assertEqual(example(), (ROOT / "docs/examples/embed/hello.c").read_text("utf-8"))

    def test_pkg_config_links_the_shared_library(self):
        program = self.build_with_pkg_config("shared", ["tally"])
        self.assertIn("libtally.so.0", dynamic_entries(program, "NEEDED"))
        self.check_example(program, environment={"LD_LIBRARY_PATH": str(self.shared.parent)})

    def test_pkg_config_links_the_static_library_to_a_host_with_our_internal_names(self):
        names = "heap_init", "heap_allocate", "vm_run", "prim_cons", "custodian_shutdown"
        self.assertIn("heap_init", defined_names(self.static))
        clashes = self.write("clashes.c", "".join(f"int {name} = 1;\n" for name in names))
        program = self.build_with_pkg_config("static", ["tally-static"], clashes)
        self.assertNotIn("libtally.so.0", dynamic_entries(program, "NEEDED"))
        self.check_example(program)

    def test_pkg_config_links_a_wholly_static_program(self):
        program = self.build_with_pkg_config("alone", ["--static", "tally"], "-static")
        self.assertEqual(dynamic_entries(program, "NEEDED"), [])
        self.check_example(program, valgrind=False)

    def test_find_package_gives_both_libraries(self):
        self.write("consumer/hello.c", example())
        source = self.write("consumer/CMakeLists.txt", CONSUMER).parent
        run("cmake", "-S", source, "-B", source / "build", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        run("cmake", "--build", source / "build")
        for name in "shared", "static":
            program = source / "build" / name
            is_shared = "libtally.so.0" in dynamic_entries(program, "NEEDED")
            self.assertEqual(is_shared, name == "shared")
            self.check_example(program)

    def test_both_libraries_export_the_same_names_and_only_ours(self):
        self.assertEqual([name for name in self.exported if not name.startswith("tally_")], [])
        self.assertEqual(defined_names("--extern-only", self.static), self.exported)

    def test_no_published_function_has_disappeared(self):
        published = set((HERE / "exports.txt").read_text("ascii").split())
        self.assertIn("tally_version", published)
        self.assertEqual(published - self.exported, set())

    def test_the_exports_are_what_the_headers_declare(self):
        source = "".join(f"#include <tally/{header.name}>\n" for header in self.headers)
        text = run(CC, "-E", "-P", f"-I{self.prefix}/include", "-xc", "-", input=source)
        text = re.sub(r"\btypedef\b[^;{]*;", "", text)
        declared = set(re.findall(r"\b(tally_\w+)\s*\((?!\*)", text))
        self.assertEqual(declared, self.exported)

    def test_each_header_stands_alone_in_c99_and_cpp17(self):
        self.assertIn("tally.h", [header.name for header in self.headers])
        languages = [("c", "c99"), ("c++", "c++17")]
        for language, standard in languages:
            sources = []
            for header in self.headers:
                text = f"#include <tally/{header.name}>\n"
                for name in re.findall(r"#define TALLY_(\w+_OPTIONS)\b", header.read_text("utf-8")):
                    text += f"tally_{name.lower()} {name.lower()} = TALLY_{name};\n"
                sources.append(self.write(f"{header.stem}.{standard}", text))
            flags = ["-fsyntax-only", "-pedantic", "-Wall", "-Wextra", "-Werror"]
            flags += [f"-I{self.prefix}/include", f"-x{language}", f"-std={standard}"]
            for compiler in "gcc", "clang":
                run(compiler, *flags, *sources)

    def test_cpp_sees_every_function_with_c_linkage(self):
        text = "".join(f"#include <tally/{header.name}>\n" for header in self.headers)
        text += "".join(f"auto *use_{name} = {name};\n" for name in sorted(self.exported))
        source = self.write("linkage.cpp", text + "int main() {}\n")
        flags = self.pkg_config("--cflags", "--libs", "tally")
        run("g++", "-std=c++17", source, "-o", self.folder / "linkage", *flags)

    def test_the_soname_has_a_version(self):
        self.assertEqual(dynamic_entries(self.shared, "SONAME"), ["libtally.so.0"])

    def test_neither_library_uses_readline(self):
        self.assertNotIn("readline", " ".join(dynamic_entries(self.shared, "NEEDED")))
        undefined = run("nm", "--undefined-only", self.static)
        self.assertNotRegex(undefined, r"\b(rl_\w+|readline|dlopen)\b")

    def test_the_command_stands_alone_and_is_position_independent(self):
        command = self.prefix / "bin/tally"
        self.assertNotIn("libtally.so.0", dynamic_entries(command, "NEEDED"))
        self.assertRegex(run("readelf", "--file-header", command), r"Type:\s+DYN")
        [version] = self.pkg_config("--modversion", "tally")
        self.assertIn(version, run(command, "--version").split())

    def test_the_manual_and_completions_are_installed(self):
        for name in [
            "man/man1/tally.1",
            "doc/tally/LICENSE",
            "doc/tally/tutorial.md",
            "bash-completion/completions/tally",
            "zsh/site-functions/_tally",
            "fish/vendor_completions.d/tally.fish",
        ]:
            self.assertTrue((self.prefix / "share" / name).is_file(), name)
