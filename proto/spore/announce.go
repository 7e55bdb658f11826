package spore

import (
	"slices"
	"strings"
	"time"

	"roost/proto/spore/internal/custody"
	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/seal"
)

var (
	mixTopic = envelope.AddressOf([]byte("mix"))
	// roostTopic, listed in an announce, says that the node tries all its prekeys on a first
	// ratchet message and opens onions that are addressed to nobody.
	roostTopic = envelope.AddressOf([]byte("roost:1"))
)

const (
	identEvery  = 10 * time.Minute // the usual rule for amateur stations
	answerEvery = time.Minute
	// missedHello is longer than a settled neighbour is ever silent.
	missedHello = helloCeiling + 20*time.Minute
	longAbsence = 6 * time.Hour
	smallCrowd  = 4
)

func unrelayedAnnounce(e envelope.Envelope) bool {
	return e.Type == envelope.Announce && (e.Hops == 0 || e.Hops == envelope.MaxHops)
}

func (a arrival) fromNeighbour() bool {
	return unrelayedAnnounce(a.Envelope) && a.live() && a.depth == 0
}

// beacon is this node's announce, yet to be given its hops and expiry and signed.
func (n *Node) beacon(l *link) envelope.Envelope {
	n.settlePrekeys()
	b := envelope.Beacon{Prekey: n.prekeys.Ring.Newest().Public, Name: n.cfg.Name, Topics: []Address{roostTopic}}
	if n.cfg.Mix {
		b.Topics = append(b.Topics, mixTopic)
	}
	for address, t := range n.topics.Backward() {
		if t.Following && t.Keys == nil && len(b.Topics) < announcedTopics {
			b.Topics = append(b.Topics, address)
		}
	}
	if l != nil {
		b.Busy = byte(min(255, 255*l.others/l.jobLimit()))
		b.Name = strings.TrimSpace(l.Callsign + " " + b.Name)
	}
	return envelope.Envelope{Type: envelope.Announce, Flags: envelope.Flood, Payload: b.Encode()}
}

// announce sends e on l. The hop count is not hashed, so expiries are staggered: otherwise a HELLO
// and a flood made in the same second would share an ID.
func (n *Node) announce(l *link, e envelope.Envelope, date int64, o order) {
	n.beacons++
	e.Expiry = expiryAfter(date, announceLife) + n.beacons%16
	e = e.Sign(n.key)
	id := e.ID()
	n.glimpse(id, e.Expiry)
	o.patience = announceLife / 2
	n.transmit(l, e, id, o)
}

// card is an announce that lasts as long as mail does, for carriers slower than an hour.
func (n *Node) card() envelope.Envelope {
	e := n.beacon(nil)
	e.Hops, e.Expiry = envelope.MaxHops, expiryAfter(n.date(), mailLife)
	e = e.Sign(n.key)
	n.glimpse(e.ID(), e.Expiry)
	return e
}

func (n *Node) startBeacons(l *link) {
	wait := max(0, floodEvery-n.since(n.lastFlood.Get(l.Name)))
	if wait == 0 && !l.shared() {
		n.flood(l)
	} else {
		// Radios that lost power together come back together.
		n.after(&l.floodTimer, wait+n.between(time.Second, 10*time.Second), func() { n.flood(l) })
	}
	switch l.Medium {
	case Wire:
		n.hello(l)
	case Radio:
		n.after(&l.helloTimer, n.between(helloFloor, helloFloor*11/10), func() { n.hello(l) })
	case Folder:
	}
}

// flood announces to the whole mesh: hourly on a wire, but elsewhere only when the prekey has
// changed, because every node on a radio would pay to repeat it.
func (n *Node) flood(l *link) {
	n.lastFlood.Put(l.Name, n.now)
	if l.Medium == Folder {
		card := n.card()
		n.transmit(l, card, card.ID(), order{class: ClassBeacon})
		return
	}
	e := n.beacon(l)
	e.Hops = envelope.MaxHops
	n.announce(l, e, n.date(), order{class: ClassBeacon})
	if l.Medium == Wire {
		n.after(&l.floodTimer, floodEvery, func() { n.flood(l) })
	}
}

// announceChange floods a new prekey or name as soon as the hourly limit allows.
func (n *Node) announceChange() {
	for _, l := range n.links {
		if !l.Quiet {
			wait := max(0, floodEvery-n.since(n.lastFlood.Get(l.Name)))
			n.within(&l.floodTimer, wait+n.between(0, floodEvery/2), func() { n.flood(l) })
		}
	}
}

// hello is the Trickle timer (§5.4b). It bears the wall clock's own reading, right or wrong, so
// that neighbours get an independent opinion of the date.
func (n *Node) hello(l *link) {
	o := order{class: ClassBeacon}
	if l.helloInterval < helloCeiling {
		o.bucket = &l.syncs
	}
	n.announce(l, n.beacon(l), n.wall, o)
	n.offerRecent(l)
	l.lastHello = n.now
	if l.shared() {
		l.helloInterval = min(2*l.helloInterval, helloCeiling)
	}
	n.after(&l.helloTimer, n.between(l.helloInterval, l.helloInterval*21/20), func() { n.hello(l) })
	if !l.shared() {
		l.helloInterval = min(2*l.helloInterval, helloCeiling)
	}
}

// novelty resets the Trickle timer, and greets the newcomer as soon as its floor allows.
func (n *Node) novelty(l *link) {
	l.helloInterval = helloFloor
	floor := helloFloor
	if l.Unconnected {
		floor = time.Second
	}
	wait := max(0, floor-n.since(l.lastHello)) + n.backoff(l, radioChunk)
	n.within(&l.helloTimer, wait, func() { n.hello(l) })
}

// identifySoon follows a ham station's transmission with its callsign. Every HELLO bears it.
func (n *Node) identifySoon(j *job) {
	l := j.link
	if l.Callsign == "" {
		return
	}
	if e, err := envelope.Parse(j.frames[0]); err == nil && e.Type == envelope.Announce && !j.relayed {
		n.timers.Stop(&l.identTimer)
		return
	}
	n.within(&l.identTimer, identEvery-time.Minute, func() { n.announce(l, n.beacon(l), n.wall, order{class: ClassOwn}) })
}

// announceTo floods an announce meant for one node. With AckReq it asks for that node's in return,
// which is how a prekey is found without waiting for its owner's next flood.
func (n *Node) announceTo(dest Address, flags byte, links []*link) {
	for _, l := range links {
		if l.Medium == Folder {
			continue
		}
		e := n.beacon(l)
		e.Dest, e.Hops, e.Flags = dest, envelope.MaxHops, e.Flags|flags
		o := order{class: ClassAnswer, delay: n.backoff(l, e.Size())}
		if !n.contacts.Has(dest) {
			o.bucket = &l.receipts
		}
		n.announce(l, e, n.date(), o)
	}
}

// issued is the date at which an announce was made, and whether it is a card.
func (n *Node) issued(expiry uint32) (date int64, card bool) {
	left := time.Duration(int64(expiry)-n.date()) * time.Second
	if left > 2*announceLife && left <= mailLife+announceLife {
		return int64(expiry) - int64(mailLife.Seconds()), true
	}
	return int64(expiry) - int64(announceLife.Seconds()), false
}

func (n *Node) takeAnnounce(a *arrival) outcome {
	b, ok := envelope.ParseBeacon(a.Payload)
	if known, had := n.peer(a.sender).prekey(); !ok || !a.verified() || (!had || known != b.Prekey) && !seal.Usable(b.Prekey) {
		return forged
	}
	if a.sender == n.address {
		return known
	}
	n.compareClocks(a)
	if n.expired(a.Expiry) {
		// Its clock is behind, and ours will tell it so.
		n.glimpse(a.id, a.Expiry)
		n.novelty(a.link)
		return outdated
	}
	issued, card := n.issued(a.Expiry)
	entry := &custody.Entry{Label: label(a.Envelope, a.id, n.marks(a))}
	if card && a.Hops > 0 {
		entry = n.hold(a, entry.Marks)
	} else {
		n.glimpse(a.id, a.Expiry)
	}
	b.Topics = b.Topics[:min(len(b.Topics), peerTopics)]
	if a.fromNeighbour() {
		n.meet(a, b)
	}
	n.learnPath(a)
	news := n.learnPeer(a, b, issued)
	if a.Dest == n.address {
		n.answerAnnounce(a)
	} else if a.Hops > 0 {
		n.relayAnnounce(a, entry, news)
	}
	return taken
}

func (n *Node) compareClocks(a *arrival) {
	issued, card := n.issued(a.Expiry)
	if !a.live() || card && a.Hops > 0 {
		return
	}
	hear := n.calendar.Overhear
	if a.fromNeighbour() && a.Hops == 0 {
		hear = n.calendar.Hear
		// A HELLO is always fresh, so unless it passes for a card made just now, the clocks differ.
		if card && n.date()-issued > int64(announceLife.Seconds()) {
			issued = int64(a.Expiry) - int64(announceLife.Seconds())
		}
	}
	if hear(n.now, n.wall, issued) {
		n.dateChanged()
	}
}

func (n *Node) answerAnnounce(a *arrival) {
	if a.Has(envelope.AckReq) && a.live() && (!a.link.shared() || n.since(n.lastAnswer) >= answerEvery) {
		n.lastAnswer = n.now
		n.announceTo(a.sender, 0, []*link{a.link})
	}
}

// relayAnnounce repeats a routine announce on a radio only if it is news and a small share of the
// budget allows. One that is meant for a node is part of someone's mail, and is treated as such.
func (n *Node) relayAnnounce(a *arrival, entry *custody.Entry, news bool) {
	for _, l := range n.links {
		routine := l.shared() && a.Dest == Address{}
		if l.Medium == Folder && !entry.Held() || routine && (!news || !l.announces.Open(n.now)) {
			continue
		}
		o := order{cancelAt: 2, patience: announceLife / 2}
		if routine {
			o.bucket = &l.announces
		}
		n.relay(l, a, entry, o)
	}
}

// meet notes a neighbour. One that is new, or was away, is offered what it may have missed.
func (n *Node) meet(a *arrival, b envelope.Beacon) {
	l := a.link
	nb := l.neighbours.Get(a.sender)
	if nb == nil {
		nb = &neighbour{}
	}
	// A connection's first neighbour had its meeting when the link came up.
	greeted := !l.shared() && !l.Unconnected && l.neighbours.Len() == 0
	away := n.since(nb.heard())
	// In a crowd someone misses every HELLO, so there it takes four to count as an absence.
	if !greeted && (l.Unconnected || away > longAbsence || away > missedHello && n.crowd(l).count <= smallCrowd) {
		if away > longAbsence {
			n.novelty(l)
		}
		n.offerSince(l, nb.watermark, b.Topics)
		n.hurryFetches()
	}
	if a.wrapped {
		nb.wrapped = n.now
	} else {
		nb.raw = n.now
	}
	nb.busy, nb.topics, nb.watermark = b.Busy, slices.Clone(b.Topics), n.custody.Last()
	l.neighbours.Put(a.sender, nb)
}
