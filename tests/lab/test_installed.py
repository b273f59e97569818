"""The collection does its job once installed, with no checkout and no ansible.cfg."""

import distribution
import pytest

from lab.fleet import Fleet


@pytest.mark.parametrize("source", ["tarball", "git"])
def test_a_pivot_from_another_folder(lab, source):
    origin = distribution.tarball(lab.folder) if source == "tarball" else f"git+{distribution.repository(lab.folder)}"
    installed = distribution.install(origin, lab.home)
    assert not [path for path in installed.rglob("*") if path.is_symlink() or path.name == "tests"]
    host = lab.add_host("t1") if source == "git" else lab.add_node("pve").add_container(200)
    fleet = Fleet(lab, {"gpu": [host]}, deploy_src="source")
    inventory = lab.inventory(fleet.groups, fleet.variables)

    pivot = lab.play("dflash.ops.pivot", inventory, args=["-v"], cwd=lab.folder)
    assert pivot.rc == 0, pivot
    assert "No config file found" in pivot.output
    assert fleet.all_run("v1")

    page = lab.folder / "history.html"
    history = lab.play("dflash.ops.history", inventory, {"history_html": page}, cwd=lab.folder)
    assert history.rc == 0, history
    assert "<html" in page.read_text()
