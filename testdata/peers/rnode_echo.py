"""Reticulum on an RNode, through Python's own RNodeInterface.

Usage: rnode_echo.py CONFIG_DIR PORT

It runs at 868.3 MHz, 500 kHz and SF7. Once the radio is up it sends "ready" to
the PLAIN destination roost.echo, and then answers each packet to that
destination with "RSSI SNR " and the packet's data. It stops when its standard
input closes.
"""

import sys
from pathlib import Path

import RNS

CONFIG = """
[reticulum]
  share_instance = No
  panic_on_interface_error = Yes
[interfaces]
  [[radio]]
    type = RNodeInterface
    enabled = Yes
    port = {port}
    frequency = 868300000
    bandwidth = 500000
    txpower = 14
    spreadingfactor = 7
    codingrate = 5
    airtime_limit_long = 1
"""


def main(directory: str, port: str) -> None:
    Path(directory, "config").write_text(CONFIG.format(port=port))
    RNS.Reticulum(configdir=directory)
    radio = RNS.Transport.interfaces[0]
    if not radio.online:
        sys.exit("RNodeInterface did not accept the device")
    inward, outward = (
        RNS.Destination(None, direction, RNS.Destination.PLAIN, "roost", "echo")
        for direction in (RNS.Destination.IN, RNS.Destination.OUT)
    )

    def answer(data: bytes, packet: RNS.Packet) -> None:
        RNS.Packet(outward, f"{packet.rssi} {packet.snr} ".encode() + data).send()

    inward.set_packet_callback(answer)
    RNS.Packet(outward, b"ready").send()
    sys.stdin.read()


if __name__ == "__main__":
    main(*sys.argv[1:])
