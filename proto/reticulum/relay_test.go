package reticulum

import (
	"slices"
	"testing"
	"time"

	"roost/proto/reticulum/internal/wire"
)

func TestRelaysOnOneChannel(t *testing.T) {
	for _, sf := range []int{7, 12} {
		for relays := 1; relays <= 3; relays++ {
			m := newMesh(t, 1)
			members := []*node{m.add(false)}
			for range relays {
				members = append(members, m.add(true))
			}
			client, server := members[0], m.add(false)
			m.join(radio(sf), append(members, server)...).chain = true
			id := m.connect(client, server)
			info, _ := client.Link(id)
			equal(t, "hops", info.Hops, relays+1)
			client.echo(id, 2000)
			for i := range uint16(3) {
				check(t, client.SendChannel(m.now, id, i, nil, Options{}))
				check(t, server.SendChannel(m.now, id, 10+i, nil, Options{}))
				equal(t, "to the server", await[ChannelReceived](server).Type, i)
				equal(t, "to the client", await[ChannelReceived](client).Type, 10+i)
			}
			m.run(2 * time.Hour)
			never[ChannelReceived](client)
			client.echo(id, 1)
			equal(t, "echoes dropped", client.Counters().Dropped["own echo"] > 0, true)
			for _, relay := range members[1:] {
				equal(t, "channel packets relayed", relay.Counters().Relayed["channel"], 6)
			}
		}
	}
}

func TestRelayFromWireToRadio(t *testing.T) {
	for _, sf := range []int{7, 12} {
		m := newMesh(t, 1)
		client, relay, server := m.add(false), m.add(true), m.add(false)
		m.join(Interface{}, client, relay)
		m.join(radio(sf), relay, server)
		id := m.connect(client, server)
		client.echo(id, 3000)
		equal(t, "parts", len(client.sentOf("resource part"))+len(server.sentOf("resource part")), 14)
		m.run(time.Hour)
		equal(t, "pings in an hour", len(client.sentOf("keepalive")), 5)
		client.echo(id, 1)
	}
}

func TestNothingIsRelayedUnlessAsked(t *testing.T) {
	m := newMesh(t, 1)
	a, middle, b := m.add(false), m.add(false), m.add(false)
	m.join(Interface{Mode: ModeGateway}, a, middle)
	m.join(Interface{}, middle, b)
	dest := b.Serve(testName, nil)
	b.Announce(m.now, dest, 0)
	a.RequestPath(m.now, dest)
	m.run(time.Hour)
	equal(t, "packets", len(middle.sent), 0)
}

func TestPathRequests(t *testing.T) {
	for mode, found := range map[Mode]bool{ModeFull: false, ModeBoundary: false, ModeGateway: true, ModeAccessPoint: true, ModeRoaming: true, ModeInternal: true} {
		m := newMesh(t, 1)
		client, relay, server := m.add(false), m.add(true), m.add(false)
		config := radio(9)
		config.Mode = mode
		m.join(config, client, relay)
		m.join(Interface{}, relay, server)
		dest := server.Serve(testName, []byte("hill"))
		client.RequestPath(m.now, dest)
		m.run(time.Minute)
		_, ok := client.Path(dest)
		equal(t, "found through "+mode.String(), ok, found)

		server.Announce(m.now, dest, 0)
		m.run(time.Minute)
		equal(t, "announced on "+mode.String(), len(relay.sentOf("announce")) == 2, mode != ModeAccessPoint)
		client.DropPath(dest)
		client.RequestPath(m.now, dest)
		m.run(time.Minute)
		p, _ := client.Path(dest)
		equal(t, "next hop", p.NextHop, relay.transportID)
		equal(t, "app data", string(p.AppData), "hill")
	}
}

func TestRelayLetsTheOwnerAnswer(t *testing.T) {
	m := newMesh(t, 1)
	client, relay, server := m.add(false), m.add(true), m.add(false)
	m.join(radio(9), client, relay, server)
	dest := server.Serve(testName, nil)
	server.Announce(m.now, dest, 0)
	m.run(time.Minute)
	client.RequestPath(m.now, dest)
	m.run(time.Minute)
	equal(t, "owner's answers", len(server.sentOf("path response")), 1)
	equal(t, "relay's answers", len(relay.sentOf("path response")), 0)
}

func TestPathTableRules(t *testing.T) {
	m := newMesh(t, 1)
	n, server := m.add(false), m.add(false)
	m.join(Interface{}, n, server)
	m.join(Interface{Mode: ModeRoaming}, n)
	dest := server.Serve(testName, nil)
	server.Announce(m.now, dest, 0)
	server.Announce(m.now, dest, 0)
	announces := server.Sends()
	older, newer := announces[0].Frame, announces[1].Frame
	hear := func(on InterfaceID, frame []byte) string { return n.Receive(m.now, on, frame).Reason }

	equal(t, "first", hear(1, newer), "")
	equal(t, "older", hear(1, older), "older announce")
	equal(t, "another route", hear(2, newer), "duplicate")
	n.markUnresponsive(dest)
	equal(t, "another route to an unresponsive path", hear(2, newer), "")
	n.Tick(m.now.Add(7 * time.Hour))
	equal(t, "paths after a roaming lifetime", len(n.Paths()), 0)
	m.now = m.now.Add(7 * time.Hour)
	n.Block(dest, true)
	equal(t, "blocked", hear(1, newer), "blocked")
	n.Block(dest, false)
	equal(t, "unblocked", hear(1, older), "")
	equal(t, "own", server.Receive(m.now, 1, newer).Reason, "own echo")
}

func TestFrequentAnnouncesAreRelayedHourly(t *testing.T) {
	m := newMesh(t, 1)
	relay, server := m.add(true), m.add(false)
	m.join(Interface{}, relay, server)
	dest := server.Serve(testName, nil)
	for range 100 {
		server.Announce(m.now, dest, 0)
		m.run(time.Minute)
	}
	equal(t, "relayed", len(relay.sent), 1+maxStrikes+1)
}

func TestPlainPacketsAndAccessCodes(t *testing.T) {
	m := newMesh(t, 1)
	a, b, stranger, open := m.add(false), m.add(true), m.add(false), m.add(false)
	d := m.join(Interface{NetworkName: "ridge", Passphrase: "right"}, a, b, stranger, open)
	stranger.AddInterface(m.now, d.id, Interface{NetworkName: "ridge", Passphrase: "wrong"})
	open.AddInterface(m.now, d.id, Interface{})
	b.ListenPlain(testName)
	a.SendPlain(m.now, 0, testName, []byte("anyone?"), Options{})
	equal(t, "data", string(await[PlainReceived](b).Data), "anyone?")
	equal(t, "relayed", len(b.sent), 0)
	for _, n := range []*node{stranger, open} {
		equal(t, "refused", slices.ContainsFunc(n.receipts, func(r Receipt) bool { return r.Reason == "access code" }), true)
	}
}

func BenchmarkRelay(b *testing.B) {
	m := newMesh(b, 1)
	client, relay, server := m.add(false), m.add(true), m.add(false)
	m.join(Interface{}, client, relay)
	m.join(Interface{}, relay, server)
	client.request(m.connect(client, server), noise(400), Options{})
	frame := client.Sends()[0].Frame
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		frame[20], frame[21], frame[22], frame[23] = byte(i), byte(i>>8), byte(i>>16), byte(i>>24)
		if relay.Receive(m.now, 1, frame).Verdict != Relayed || len(relay.Sends()) != 1 {
			b.Fatal("not relayed")
		}
	}
}

func BenchmarkRequest(b *testing.B) {
	m, client, server, id := pair(b, Interface{})
	query, reply := noise(33), noise(340)
	b.ReportAllocs()
	for b.Loop() {
		client.request(id, query, Options{})
		server.Receive(m.now, 1, client.Sends()[0].Frame)
		server.Respond(m.now, server.Events()[0].(Requested), reply, Options{})
		client.Receive(m.now, 1, server.Sends()[0].Frame)
		_ = client.Events()[0].(Responded)
	}
}

func TestSharedInstanceRules(t *testing.T) {
	m := newMesh(t, 1)
	n, remote := m.add(true), m.add(false)
	n.Serve(testName, nil)
	n.AddInterface(m.now, 1, Interface{SharedInstance: true})
	n.AddInterface(m.now, 2, Interface{})
	equal(t, "on attaching", n.Sends()[0].Kind, "path response")

	p, err := wire.Parse(remote.announceOf(1))
	check(t, err)
	p.Hops, p.Routed, p.Via = 1, true, Address{9}
	equal(t, "hops", n.Receive(m.now, 1, p.Bytes()).Hops, 1)
	equal(t, "relayed", len(n.Sends()), 0)
	_, err = n.OpenLink(m.now, p.Address, Options{})
	check(t, err)
	request, err := wire.Parse(n.Sends()[0].Frame)
	check(t, err)
	equal(t, "next hop", request.Via, p.Via)
}

func TestParseMode(t *testing.T) {
	for text, want := range map[string]Mode{"": ModeFull, " AP\r": ModeAccessPoint, "Gateway": ModeGateway, "ptp": ModePointToPoint} {
		mode, err := ParseMode(text)
		check(t, err)
		equal(t, text, mode, want)
	}
	_, err := ParseMode("fast")
	equal(t, "refused", err != nil, true)
}
