"""Joining the PTX of several files, held to what the joined module computes."""

import numpy as np

from pycumem.run.ptx_link import Unit, link

HEAD = ".version 8.0\n.target sm_75\n.address_size 64\n"


def giving(linkage, name, value):
    """A function that returns the value, by way of a private variable."""
    return f"""{HEAD}.global .u32 $own = {value}; // a comment with }} and ;
    {linkage} .func (.param .b32 result) {name}() {{
        .reg .b32 %r; {{ ld.global.u32 %r, [$own]; }} st.param.b32 [result], %r; ret;
    }}"""


def storing(*names):
    """A kernel that stores what each of these functions returns."""
    declarations = "".join(f".extern .func (.param .b32 result) {name}();\n" for name in names)
    calls = "".join(
        f"{{ .param .b32 got; call.uni (got), {name}, (); ld.param.b32 %r, [got]; }}\n"
        f"st.global.u32 [%out+{4 * index}], %r;\n"
        for index, name in enumerate(names)
    )
    return f"""{HEAD}{declarations}.visible .entry store(.param .u64 out) {{
        .reg .b32 %r; .reg .b64 %out; ld.param.u64 %out, [out]; {calls} ret;
    }}"""


def test_each_name_gets_the_definition_that_a_linker_would_choose(device):
    units = [
        Unit(storing("a", "b", "c")),
        Unit(giving("", "a", 1)),
        Unit(giving(".weak", "a", 2)),
        Unit(giving(".visible", "a", 3)),
        Unit(giving(".weak", "b", 4)),
        Unit(giving(".weak", "b", 5)),
        Unit(giving(".visible", "c", 6)),
        Unit(giving(".visible", "c", 7), in_archive=True),
    ]
    linked = link(units)
    assert (linked.undefined, linked.repeated) == ([], [])
    out = device.empty(3, np.int32)
    device.load_ptx(linked.ptx).store[1, 1](out)
    assert (out.to_numpy().tolist(), list(device.findings)) == ([3, 4, 6], [])


def test_missing_and_repeated_definitions_are_named():
    twice = Unit(giving(".visible", "b", 1))
    linked = link([Unit(storing("a", "b")), Unit(giving("", "a", 1)), twice, twice])
    assert (linked.undefined, linked.repeated) == (["a"], ["b"])
