//go:build interop

package main

import (
	"crypto/rand"
	"encoding/hex"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
)

const echoName = "roost.test"

// linkTo opens a Link from one Python node to a new destination of another.
func (p *rnsPeer) linkTo(server *rnsPeer, hops int) (link string) {
	p.t.Helper()
	server.do("serve", "name", echoName)
	address := server.await("serving", "").Address
	heard := p.insist("announce", address, func() { server.do("announce", "address", address) })
	if heard.Hops != hops {
		p.t.Errorf("the announce came over %d hops", heard.Hops)
	}
	return p.insist("link_up", "", func() { p.do("open_link", "address", address, "name", echoName) }).Link
}

// echoes sends a request of one packet, and one that goes and comes back as a Resource.
func (p *rnsPeer) echoes(link string) {
	p.t.Helper()
	for _, size := range []int{20, 900} {
		noise := make([]byte, size)
		_, _ = rand.Read(noise) // it never fails
		data := hex.EncodeToString(noise)
		for p.insist("response", "", func() { p.do("request", "link", link, "path", "echo", "data", data) }).Data != data {
			p.t.Log("a late answer to an earlier try")
		}
	}
}

func pythonsTalk(t *testing.T, clientInterface, serverInterface string) {
	client, _ := startPeer(t, alone, clientInterface)
	server, _ := startPeer(t, alone, serverInterface)
	client.echoes(client.linkTo(server, 2))
}

func relayed(n *node) uint64 { return n.status().Counters["relayed"] }

func TestInteropRelayOverTCP(t *testing.T) {
	t.Parallel()
	address := freeAddress(t)
	newNode(t).serve("--transport", "--listen", address).awaitInterface("listen "+address, online)
	pythonsTalk(t, tcpClient(address), tcpClient(address))
}

// Python's own RNodeInterface drives one virtual RNode, and roost the other.
func TestInteropRelayFromTCPToARadio(t *testing.T) {
	t.Parallel()
	air, address := newChannel(t, "2"), freeAddress(t)
	n := newNode(t).serve(air.radio("0", "--transport", "--listen", address)...)
	n.awaitInterface("radio", online)
	pythonsTalk(t, tcpClient(address), rnode(air.port("1")))
	if sent := air.spent(0); sent == 0 || n.awaitInterface("radio", online).AirtimeHourS < sent-0.01 {
		t.Errorf("%.2f s were sent, and the ledger says:\n%s", sent, n.run("status"))
	}
	mentions(t, n.run("traffic", "--json"), `"relayed":true`)
}

// One of roost's radios is on a serial port, and the other is reached by TCP as an RNode on WiFi is.
func TestInteropRelayBetweenTwoRadios(t *testing.T) {
	t.Parallel()
	east, west := newChannel(t, "2"), newChannel(t, "2")
	n := newNode(t)
	n.feed(rnode("tcp://"+onWiFi(t, west.port("0"))), "config", "import", "-")
	n.feed(strings.Replace(rnode(east.port("0")), "[[radio]]", "[[east]]", 1), "config", "import", "-")
	n.run("config", "set", "radio.region=eu868", "interface.east.region=eu868")
	n.serve("--transport").awaitInterface("radio", online)
	n.awaitInterface("east", online)
	pythonsTalk(t, rnode(east.port("1")), rnode(west.port("1")))
}

// onWiFi passes the bytes of a serial port to and from one TCP client.
func onWiFi(t *testing.T, port string) (address string) {
	device, err := os.OpenFile(port, os.O_RDWR|syscall.O_NOCTTY|syscall.O_NONBLOCK, 0)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var copying sync.WaitGroup
	copying.Go(func() {
		if host, err := listener.Accept(); err == nil {
			defer host.Close()
			copying.Go(func() { _, _ = io.Copy(device, host) }) // both end with the test
			_, _ = io.Copy(host, device)
		}
	})
	t.Cleanup(func() {
		listener.Close()
		device.Close()
		copying.Wait()
	})
	return listener.Addr().String()
}

// roost imports the very lines that Python reads, so both must take them to mean the same.
func TestInteropAccessCodesAndUDP(t *testing.T) {
	t.Parallel()
	const code = "network_name = ridge\npassphrase = \"sesame, #1\"\nifac_size = 96\n"
	udp := func(listen, forward string) string {
		_, port, _ := net.SplitHostPort(forward) // the test made it
		return rnsInterface("UDPInterface", listen, "listen_ip = HOST\nlisten_port = PORT\nforward_ip = HOST\nforward_port = "+port+"\n") + code
	}
	tcp, ours, theirs := freeAddress(t), freeAddress(t), freeAddress(t)
	n := newNode(t)
	n.run("config", "import", filepath.Join(rnsDirectory(t, relaying, tcpServer(tcp)+code+udp(ours, theirs)), "config"))
	n.serve()
	pythonsTalk(t, tcpClient(tcp)+code, udp(theirs, ours))

	stranger, _ := startPeer(t, alone, tcpClient(tcp)+strings.Replace(code, "sesame", "barley", 1))
	stranger.do("serve", "name", echoName)
	address := stranger.await("serving", "").Address
	eventually(t, "the stranger's announce to be dropped", func() bool {
		stranger.do("announce", "address", address)
		return strings.Contains(n.run("traffic"), "dropped: access code")
	})
	if peers := n.run("peers"); strings.Contains(peers, address) {
		t.Errorf("the stranger is among:\n%s", peers)
	}
}

func TestInteropThroughASharedInstance(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("elsewhere Python shares its instance on a fixed TCP port")
	}
	instance, address := "roost-test-"+rand.Text(), freeAddress(t)
	if _, ready := startPeer(t, "share_instance = Yes\nenable_transport = Yes\ninstance_name = "+instance+"\n", tcpServer(address)); !ready.Shared {
		t.Fatal("Python did not make the socket")
	}
	inside := newNode(t)
	inside.run("config", "set", "interface.rnsd.kind=rnsd", "interface.rnsd.address=@rns/"+instance)
	mentions(t, inside.run("doctor"), "ok     rnsd")
	outside := newNode(t).serve("--connect", address)
	outside.awaitInterface(address, online)
	inside.serve("--replica")
	outside.passes(inside, "in")
	inside.passes(outside, "out")
}
