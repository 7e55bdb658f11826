//go:build interop

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// Python's settings. Left to its defaults, it would look for a shared instance and for neighbours.
const (
	alone    = "share_instance = No\n"
	relaying = alone + "enable_transport = Yes\n"
)

func python() string { return cmp.Or(os.Getenv("ROOST_PYTHON"), "python3") }

func rnsInterface(kind, address, keys string) string {
	host, port, _ := net.SplitHostPort(address) // the test made it
	return fmt.Sprintf("[[%s %s]]\ntype = %[1]s\nenabled = Yes\n", kind, port) + strings.NewReplacer("HOST", host, "PORT", port).Replace(keys)
}

func tcpClient(address string) string {
	return rnsInterface("TCPClientInterface", address, "target_host = HOST\ntarget_port = PORT\n")
}

func tcpServer(address string) string {
	return rnsInterface("TCPServerInterface", address, "listen_ip = HOST\nlisten_port = PORT\n")
}

// rnode is on the channel of [channel.radio].
func rnode(port string) string {
	return "[[radio]]\ntype = RNodeInterface\nenabled = Yes\nport = " + port +
		"\nfrequency = 869525000\nbandwidth = 250000\nspreadingfactor = 7\ncodingrate = 5\ntxpower = 14\n"
}

func rnsDirectory(t testing.TB, general, interfaces string) string {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "config"), []byte("[reticulum]\n"+general+"[logging]\nloglevel = 3\n[interfaces]\n"+interfaces), 0o600))
	return dir
}

// rnsPeer is a running testdata/peers/rns_peer.py.
type rnsPeer struct {
	t      testing.TB
	input  *json.Encoder
	events transcript
	taken  map[int]bool
}

type rnsEvent struct {
	Event, Address, Link, Data string
	Hops                       int
	Shared                     bool
}

func startPeer(t testing.TB, general, interfaces string) (*rnsPeer, rnsEvent) {
	p := &rnsPeer{t: t, taken: map[int]bool{}}
	cmd := exec.Command(python(), "../../testdata/peers/rns_peer.py", rnsDirectory(t, general, interfaces))
	input, err := cmd.StdinPipe()
	must(t, err)
	p.input, cmd.Stdout = json.NewEncoder(input), &p.events
	start(t, cmd)
	return p, p.await("ready", "")
}

// do takes the operation's arguments as pairs of name and value.
func (p *rnsPeer) do(op string, args ...string) {
	line := map[string]string{"op": op}
	for pair := range slices.Chunk(args, 2) {
		line[pair[0]] = pair[1]
	}
	must(p.t, p.input.Encode(line))
}

// take finds a new event, about the address if one is given.
func (p *rnsPeer) take(event, address string) (rnsEvent, bool) {
	lines := p.events.String()
	for i, e := range decode[rnsEvent](p.t, lines[:strings.LastIndex(lines, "\n")+1]) {
		if !p.taken[i] && e.Event == event && (address == "" || e.Address == address) {
			p.taken[i] = true
			return e, true
		}
	}
	return rnsEvent{}, false
}

// insist tries again from time to time, as Python leaves it to its user to do when a radio loses a packet.
func (p *rnsPeer) insist(event, address string, try func()) (e rnsEvent) {
	p.t.Helper()
	var again time.Time
	eventually(p.t, "Python's "+event, func() (found bool) {
		if time.Now().After(again) {
			again = time.Now().Add(20 * time.Second)
			try()
		}
		e, found = p.take(event, address)
		return found
	})
	return e
}

func (p *rnsPeer) await(event, address string) (e rnsEvent) {
	p.t.Helper()
	eventually(p.t, "Python's "+event, func() (found bool) { e, found = p.take(event, address); return found })
	return e
}
