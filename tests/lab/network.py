"""A bridge that joins a lab's hosts to each other and to the controller, and leads nowhere else."""

import subprocess


def ip(*commands, namespace=None, check=True):
    enter = ["nsenter", f"--net={namespace}"] if namespace else []
    done = subprocess.run(
        [*enter, "ip", "-batch", "-"], input="\n".join(commands), capture_output=True, text=True, check=False
    )
    assert not (check and done.returncode), done
    return done.returncode == 0


def _mac(address):
    """Fixed by the address, so that neighbours' caches stay right across a restart."""
    return "02:00:" + ":".join(f"{int(part):02x}" for part in address.split("."))


class Network:
    def __init__(self):
        # Creating the bridge claims its number, should two labs share a network namespace.
        number = next(n for n in range(256) if ip(f"link add lab{n} type bridge", check=False))
        self._bridge = f"lab{number}"
        self._prefix = f"10.77.{number}"
        self._addresses = {}
        controller = f"{self._prefix}.1"
        ip(f"address add {controller}/24 dev {self._bridge}", f"link set {self._bridge} address {_mac(controller)} up")

    def register(self, name):
        return self._addresses.setdefault(name, f"{self._prefix}.{len(self._addresses) + 2}")

    def hosts_file(self):
        return "127.0.0.1 localhost\n" + "".join(f"{address} {name}\n" for name, address in self._addresses.items())

    def plug(self, address, pid):
        """Give the network namespace of that process an eth0."""
        ip(f"link add veth{pid} up master {self._bridge} type veth peer name eth0 netns {pid}")
        ip(
            f"address add {address}/24 dev eth0",
            f"link set eth0 address {_mac(address)} up",
            "link set lo up",
            namespace=f"/proc/{pid}/ns/net",
        )

    def close(self):
        ip(f"link delete {self._bridge}")
