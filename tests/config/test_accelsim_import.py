import pytest

from gpusim import InputError, load_config
from gpusim.config.accelsim.convert import convert

OPTIONS = """\
# A made-up chip
-gpgpu_compute_capability_major 7
-gpgpu_compute_capability_minor 5
-gpgpu_n_clusters 5
-gpgpu_n_cores_per_cluster 2
-gpgpu_clock_domains 1000.0:2000.0:2000.0:500.0
-gpgpu_num_sched_per_core 4
-gpgpu_num_dp_units 1
-gpgpu_n_mem 3  # channels
-gpgpu_n_sub_partition_per_mchannel 2
-gpgpu_cache:dl2 S:64:128:8,F:B:m:L:P,A:192:4,32:0,32
-gpgpu_cache:dl1 S:4:128:64,L:T:m:L:L,A:512:8,16:0,32
-gpgpu_shmem_size 65536
-gpgpu_l2_rop_latency 100
-gpgpu_dram_buswidth 4
-gpgpu_n_mem_per_ctrlr 1
-dram_data_command_freq_ratio 4
-dram_latency 50
-gpgpu_dram_timing_opt "nbk=8:CCD=1:RRD=2:RCD=10:RAS=20:RP=5:
                        RC=25:CL=10"
-gpgpu_kernel_launch_latency 3000
-gpgpu_scheduler warp_limiting:2:4
-visualizer_enabled 0
"""


@pytest.fixture
def run_import(tmp_path):
    def run_import(options):
        (tmp_path / "gpgpusim.config").write_text(options)
        (tmp_path / "trace.config").write_text("-trace_opcode_latency_initiation_dp 54,16")
        imported = convert([tmp_path / "gpgpusim.config", tmp_path / "trace.config"], "mine")
        (tmp_path / "mine.yaml").write_text(imported.yaml)
        return imported, load_config(tmp_path / "mine.yaml")

    return run_import


def test_values_are_converted_to_our_units(run_import):
    _, config = run_import(OPTIONS)
    assert (config.name, config.sm.count, config.sm.clock) == ("mine", 5 * 2, 1e9)
    assert (config.l2.size, config.l2.slices, config.l2.replacement) == (64 * 128 * 8 * 6, 3 * 2, "fifo")
    assert 2 * config.crossbar.latency + config.l2.latency == 100 * 2000 / 1000
    assert (config.l1.size, config.shared.carveouts) == (4 * 128 * 64 + 65536, (65536,))
    assert (config.dram.channel_bits, config.dram.clock) == (4 * 8, 500e6 * 4 / 2)
    assert (config.dram.banks, config.dram.activate, config.dram.latency) == (8, 10 * 2, 50 + 10 * 2)
    assert (config.pipes.fp64.latency, config.pipes.fp64.interval) == (54, 16 * 4)  # Four share one unit.
    assert config.launch.overhead == 3000
    assert config.tensor == load_config("turing").tensor


def test_options_without_a_counterpart_are_listed(run_import):
    imported, _ = run_import(OPTIONS)
    assert imported.left_out == ["-gpgpu_scheduler", "-visualizer_enabled"]


ADAPTIVE = "-gpgpu_adaptive_cache_config 1\n-gpgpu_unified_l1d_size 128\n-gpgpu_shmem_option 0,8,64,100\n"


def test_shared_memory_never_exceeds_the_size_that_limits_accelsims_occupancy(run_import):
    _, config = run_import(OPTIONS + ADAPTIVE + "-gpgpu_shmem_size 32768")
    assert (config.l1.size, config.shared.carveouts) == (128 * 1024, (0, 8 * 1024, 32 * 1024))


def test_an_adaptive_l1_is_whole_sets_at_every_carveout(run_import):
    _, config = run_import(OPTIONS + ADAPTIVE + "-gpgpu_shmem_size 102400")
    assert config.l1.ways == 32  # 128 - 100 KiB is 7 x 32 lines.


def test_a_larger_chip_gets_more_crossbar_ports(run_import):
    turing = load_config("turing").sm
    _, config = run_import(OPTIONS + f"-gpgpu_n_clusters {turing.count}")
    assert (config.sm.count, config.sm.gpcs) == (2 * turing.count, 2 * turing.gpcs)


@pytest.mark.parametrize(
    ("old", "new", "note"),
    [
        ("-gpgpu_n_sub_partition_per_mchannel 2", "", "dl2 carries over only together with -gpgpu_n_sub_p"),
        ("major 7", "major 3", "older than Volta"),
    ],
)
def test_what_could_go_unnoticed_gets_a_note(run_import, old, new, note):
    assert note not in " ".join(run_import(OPTIONS)[0].notes)
    assert note in " ".join(run_import(OPTIONS.replace(old, new))[0].notes)


def test_a_later_option_wins_as_in_accelsim(run_import):
    assert run_import(OPTIONS + "-gpgpu_n_clusters 7")[1].sm.count == 14


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1000.0:", "3:", "gpgpusim.config:6: .*slip of units"),
        ("S:64:128:8", "S:64:128:0", "gpgpusim.config:11: -gpgpu_cache:dl2 .*above zero"),
        (
            "visualizer_enabled 0",
            "gpgpu_num_sp_units 4\n-trace_opcode_latency_initiation_sp 4,0",
            "interval of 0",
        ),
        ("clusters 5", "clusters five", "gpgpusim.config:4: .*should be a number"),
        ("clusters 5", "clusters 0", "gpgpusim.config:4: -gpgpu_n_clusters: sm.count"),
        ("clusters 5", "clusters 5 6", "gpgpusim.config:4: '6' is not an option"),
        ('CL=10"', "CL=10", "gpgpusim.config:19: a quote is never closed"),
        ("-gpgpu_n_clusters 5", "", "Give gpgpusim.config"),
    ],
)
def test_a_bad_value_names_its_line(run_import, old, new, message):
    with pytest.raises(InputError, match=message):
        run_import(OPTIONS.replace(old, new))
