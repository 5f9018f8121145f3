"""A trace and a GPU that are small enough to simulate hundreds of times."""

from gpusim import load_config

SMALL = {"sm.count": 2, "sm.gpcs": 1, "l2.slices": 2, "l2.size": "64KiB", "dram.channels": 2}
HEADER = """\
-kernel name = {name}
-kernel id = 1
-grid dim = (1,1,1)
-block dim = (256,1,1)
-shmem = 0
-nregs = 16
-binary version = 70
-cuda stream id = 0
-shmem base_addr = 0x00007ff002000000
-local mem base_addr = 0x00007ff000000000
-accelsim tracer version = 3

#traces format = PC mask dest_num [reg_dests] opcode src_num [reg_srcs] mem_width [encoding addresses]

#BEGIN_TB
thread block = 0,0,0
"""


def small_gpu():
    return load_config("volta").with_changes(SMALL | {"launch.overhead": 100}, name="small")


def write_trace(folder, names=("chase",), loads=4, opcode="FADD"):
    """One block for each kernel. Its eight warps each make dependent loads, and use each value."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, name in enumerate(names, 1):
        lines = [HEADER.format(name=name)]
        for warp in range(8):
            lines += [f"warp = {warp}", f"insts = {2 * loads + 1}"]
            for load in range(loads):
                address = 0x7F0000000000 + 4096 * ((number * 8 + warp) * loads + load)
                lines.append(f"0000 ffffffff 1 R2 LDG.E 1 R4 4 1 {address:#x} 4")
                lines.append(f"0010 ffffffff 1 R4 {opcode} 2 R2 R2 0")
            lines.append("0020 ffffffff 0 EXIT 0 0")
        (folder / f"kernel-{number}.traceg").write_text("\n".join([*lines, "#END_TB\n"]))
    (folder / "kernelslist.g").write_text("".join(f"kernel-{n + 1}.traceg\n" for n in range(len(names))))
    return folder
