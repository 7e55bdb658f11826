//go:build interop

package loopback

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// python is testdata/peers/pigeonhole_peer.py.
type python struct {
	t      testing.TB
	input  *json.Encoder
	output *json.Decoder
}

func dialling(address string) string {
	host, port, _ := net.SplitHostPort(address)
	return fmt.Sprintf("type = TCPClientInterface\ntarget_host = %s\ntarget_port = %s\n", host, port)
}

func listening(address string) string {
	host, port, _ := net.SplitHostPort(address)
	return fmt.Sprintf("type = TCPServerInterface\nlisten_ip = %s\nlisten_port = %s\n", host, port)
}

func startPython(t testing.TB, transport bool, tcp string) *python {
	dir := t.TempDir()
	config := fmt.Sprintf("[reticulum]\nshare_instance = No\nenable_transport = %t\n[logging]\nloglevel = 1\n"+
		"[interfaces]\n[[tcp]]\nenabled = yes\ningress_control = No\n%s", transport, tcp)
	check(t, os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600))
	cmd := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("ROOST_PYTHON"), "python3"), "-B", "../../../testdata/peers/pigeonhole_peer.py", dir)
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	check(t, err)
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it is killed
	p := &python{t, json.NewEncoder(stdin), json.NewDecoder(stdout)}
	var version string
	if err := p.output.Decode(&version); version != "1.5.7" {
		t.Fatalf("ROOST_PYTHON needs rns 1.5.7 and hpqc; it has %q: %v", version, err)
	}
	return p
}

// call runs a method of the peer. If that fails, its traceback is on standard error.
func call[R any](p *python, method ...any) (result R) {
	p.t.Helper()
	check(p.t, p.input.Encode(method))
	if err := p.output.Decode(&result); err != nil {
		p.t.Fatalf("Python failed in %v: %v", method[0], err)
	}
	return result
}

func (p *python) bytes(method ...any) []byte {
	p.t.Helper()
	return call[[]byte](p, method...)
}

func (p *python) do(method ...any) {
	p.t.Helper()
	call[any](p, method...)
}

func (p *python) logged(line string) bool { return slices.Contains(call[[]string](p, "log"), line) }

// box is a mesh box as hpqc seals it: its ID, signature and ciphertext.
func (p *python) box(stream []byte, n int, text string) []byte {
	return p.bytes("seal", stream, n, []byte(text), 256)
}

func (p *python) tombstone(stream []byte, n int) []byte { return p.bytes("seal", stream, n, nil, 0) }

func same(t testing.TB, what string, got, want []byte) {
	t.Helper()
	if !bytes.Equal(got, want) {
		t.Errorf("%s: got %.48x (%d bytes), want %.48x (%d)", what, got, len(got), want, len(want))
	}
}

// found is the reply to a read of a box.
func found(box []byte) []byte { return query(0, box[32:]) }

// replicaWithPython starts a roost replica, and a Python client with a Link to it.
func replicaWithPython(t testing.TB, overrides flags) (*node, *python) {
	overrides["replica"] = "true"
	n := startNode(t, t.TempDir(), overrides)
	p := startPython(t, false, dialling(n.listen))
	same(t, "the announce", p.bytes("connect", *n.status().ServesReplica, false), []byte{0x16})
	return n, p
}
