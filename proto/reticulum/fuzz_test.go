package reticulum

import (
	"testing"
	"time"

	"roost/proto/reticulum/internal/wire"
)

// drained checks that a node can let go of everything that it holds.
func drained(t *testing.T, n *node) {
	n.RemoveInterface(n.mesh.now, 1)
	if len(n.links) != 0 || len(n.requests) != 0 || len(n.waiting) != 0 || n.guestBytes != 0 || !n.Wake().IsZero() {
		t.Fatalf("left over: %d links, %d requests, %d tickets, %d bytes, wake %v", len(n.links), len(n.requests), len(n.waiting), n.guestBytes, n.Wake())
	}
}

// FuzzReceive gives any two frames to a relay that also serves a destination.
func FuzzReceive(f *testing.F) {
	for _, name := range []string{"link", "transport"} {
		packets := load[recording](f, name).Packets
		for _, p := range packets {
			f.Add([]byte(packets[0].Raw), []byte(p.Raw))
		}
	}
	identity := vectorIdentity(f, "transport")
	f.Fuzz(func(t *testing.T, first, second []byte) {
		m := newMesh(t, 1)
		n := m.add(true)
		n.config.Identity, n.transportID = identity, identity.Hash()
		n.Serve(testName, nil)
		m.join(radio(9), n)
		for _, frame := range [][]byte{first, second} {
			if r := n.Receive(m.now, 1, frame); (r.Verdict == Dropped) != (r.Reason != "") {
				t.Fatalf("receipt %+v", r)
			}
		}
		m.run(time.Hour)
		drained(t, n)
	})
}

// FuzzLink has either end of a busy link seal any plaintext under any context,
// which reaches the parsers of requests, Channel and Resources.
func FuzzLink(f *testing.F) {
	for i, p := range load[recording](f, "link").Packets {
		if p.Plaintext != nil {
			f.Add(p.Raw[18], []byte(p.Plaintext), p.From == "initiator", uint8(i))
		}
	}
	f.Fuzz(func(t *testing.T, context byte, plain []byte, fromClient bool, seconds uint8) {
		m, client, server, id := pair(t, radio(9))
		client.request(id, noise(2000), Options{})
		check(t, server.SendChannel(m.now, id, 1, nil, Options{}))
		m.run(time.Duration(seconds%32) * time.Second)
		from, to := server, client
		if fromClient {
			from, to = client, server
		}
		to.Receive(m.now, 1, from.links[id].seal(wire.Context(context), plain).Bytes())
		m.run(time.Hour)
		_, responded := take[Responded](&client.events)
		_, failed := take[RequestFailed](&client.events)
		equal(t, "exactly one outcome", responded, !failed)
		drained(t, client)
		drained(t, server)
	})
}

func FuzzParseAddress(f *testing.F) {
	f.Add(" <CB0E:f85f de000000000000000000000a>\r\n")
	f.Add("cb0e")
	f.Fuzz(func(t *testing.T, text string) {
		if a, err := ParseAddress(text); err == nil {
			again, err := ParseAddress(a.String())
			check(t, err)
			equal(t, "address", again, a)
		}
	})
}
