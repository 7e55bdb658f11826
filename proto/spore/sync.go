package spore

import (
	"slices"
	"time"

	"roost/proto/spore/internal/custody"
	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/seal"
)

const (
	// firstOffer leaves a flood time to finish before anyone asks for it.
	firstOffer = 90 * time.Second
	// recentMail is how long mail is listed again after each HELLO on a radio.
	recentMail = 6 * time.Hour
	wiredPace  = 100 * time.Millisecond
)

// A want is an ID that a link offered and we lack.
type want struct {
	link    *link
	wrapped bool
	tries   int
	due     time.Time
}

func (l *link) idsPerPacket(wrapped bool) int {
	if l.shared() {
		return radioIDs
	}
	return min(idsPerPacket, (l.mtu(wrapped)-envelope.Overhead)/len(ID{}))
}

// sendIDs sends an INV or a WANT.
func (n *Node) sendIDs(l *link, kind byte, ids []ID, o order) {
	for l.shared() && len(ids) < quietIDs && kind == envelope.Want {
		var filler ID // random, since a repeated ID would be served twice
		seal.Fill(n.cfg.Random, filler[:])
		ids = append(ids, filler)
	}
	e := envelope.Envelope{Type: kind, Payload: envelope.JoinIDs(ids)}
	o.patience = relayPatience / 4
	n.transmit(l, e, e.ID(), o)
}

// synchronise consumes an INV or a WANT, whatever its hops and expiry (§6).
func (n *Node) synchronise(e envelope.Envelope, from origin) {
	l := from.link
	for _, id := range envelope.SplitIDs(e.Payload, idsPerPacket) {
		if e.Type == envelope.Inv {
			n.offered(from, id)
		} else if entry := n.custody.Find(id); entry.Held() {
			n.serve(l, l.formFor(from.wrapped), entry)
		}
	}
}

func (n *Node) offered(from origin, id ID) {
	l := from.link
	if n.seen(id) {
		n.echoed(id)
		n.countOffer(l, id)
		return
	}
	if w := n.wants.Get(id); w != nil && n.link(w.link.Name) == w.link || n.decoding(id) {
		return
	}
	delay := n.backoff(l, envelope.Overhead+quietIDs*len(id))
	n.wants.Put(id, &want{link: l, wrapped: from.wrapped, due: n.now})
	n.within(&l.wantTimer, delay, func() { n.ask(l) })
}

// ask sends one WANT for what is due on l, and sets the timer for the rest.
func (n *Node) ask(l *link) {
	var ids []ID
	var wrapped bool
	next, open := relayPatience, l.syncs.Open(n.now)
	for id, w := range n.wants.All() {
		switch {
		case w.link != l:
		case w.due.After(n.now):
			next = min(next, w.due.Sub(n.now))
		case w.tries == wantTries:
			n.wants.Delete(id)
		case !open:
			next = min(next, l.syncs.Wait())
		case len(ids) > 0 && (w.wrapped != wrapped || len(ids) == l.idsPerPacket(wrapped)):
			next = min(next, n.backoff(l, radioChunk)*radioIDs)
		default:
			ids, wrapped = append(ids, id), w.wrapped
			patience := 2 * firstRetry << (2 * w.tries)
			w.tries, w.due, next = w.tries+1, n.now.Add(patience), min(next, patience)
		}
	}
	if len(ids) > 0 {
		n.sendIDs(l, envelope.Want, ids, order{class: ClassAnswer, forms: l.formFor(wrapped), bucket: &l.syncs})
	}
	if next < relayPatience || len(ids) > 0 {
		n.after(&l.wantTimer, next, func() { n.ask(l) })
	}
}

// serve sends a held envelope. On a radio every holder in range heard the request, so each waits
// and the first to answer silences the rest.
func (n *Node) serve(l *link, forms []bool, entry *custody.Entry) {
	o := order{class: ClassRelay, relayed: true, forms: forms, cancelAt: 1}
	switch {
	case entry.Is(custody.Part):
		o.class, o.relayed = ClassBulk, !entry.Is(custody.Own)
	case entry.Is(custody.Own):
		o.class, o.relayed = ClassAnswer, false
	}
	if !o.relayed && l.Medium != Folder && (!l.Metered || o.class != ClassBulk) {
		o.bucket = &l.syncs
	}
	// These come before the read, so that asking for too much costs the node little.
	if !l.carries(entry) || !n.servable(entry) || !l.hasRoom(o) || o.bucket != nil && !o.bucket.Open(n.now) {
		return
	}
	if e, ok := n.outbound(entry); ok {
		o.delay = n.backoff(l, e.Size())
		n.transmit(l, e, entry.ID, o)
		if mail := n.awaited[entry.ID]; mail != nil && l.Medium == Folder {
			n.left(mail, l, entry.ID)
		}
	}
}

// servable is false once mail has expired. A file's parts go by the steady clock alone, since
// they are only ever sent to someone who asks.
func (n *Node) servable(entry *custody.Entry) bool {
	return entry.Held() && entry.Until > n.now.Unix() && (entry.Is(custody.Part) || !n.expired(entry.Expiry))
}

// outbound reads a held envelope and spends the hop that sending it takes. A part gets none: the
// reference node would flood it onward.
func (n *Node) outbound(entry *custody.Entry) (envelope.Envelope, bool) {
	e, ok := n.custody.Read(entry)
	if entry.Is(custody.Part) {
		e.Hops = 0
	} else if !entry.Is(custody.Own) && e.Hops > 0 {
		e.Hops--
	}
	return e, ok
}

func (n *Node) offerable(l *link, entry *custody.Entry) bool {
	return n.servable(entry) && !entry.Is(custody.Part|custody.Piece) && n.welcome(l, entry)
}

// offerNew lists new mail on every radio, where some neighbours will have missed the flood, and
// in every folder.
func (n *Node) offerNew(entry *custody.Entry, except *link) {
	for _, l := range n.links {
		if l.shared() || l.Medium == Folder && l != except {
			n.offer(l, entry.ID)
		}
	}
}

// offer has id listed in the coming INVs on l.
func (n *Node) offer(l *link, id ID) {
	if entry := n.custody.Find(id); entry == nil || l.Quiet || !n.offerable(l, entry) {
		return
	}
	if !l.shared() {
		l.offers.Put(id, 1)
		n.within(&l.offerTimer, max(wiredPace, l.relays.Wait()), func() { n.sendOffers(l) })
		return
	}
	l.offers.Put(id, offerRounds)
	l.offerInterval = firstOffer
	n.within(&l.offerTimer, n.between(firstOffer, 2*firstOffer), func() { n.sendOffers(l) })
}

// offerParts follows a file's manifest into a folder with its parts, since no WANT comes from there.
func (n *Node) offerParts(l *link, magnet ID) {
	for _, part := range n.partsOf(magnet) {
		l.offers.Put(part.ID, 1)
		n.within(&l.offerTimer, wiredPace, func() { n.sendOffers(l) })
	}
}

// countOffer counts an INV, ours or a neighbour's, against the times that we mean to list an ID.
func (n *Node) countOffer(l *link, id ID) {
	l.lastListed = n.now
	if left := l.offers.Get(id); left > 1 {
		l.offers.Put(id, left-1)
	} else {
		l.offers.Delete(id)
	}
}

// offerSince offers the mail above a neighbour's watermark: first its own and its topics', then
// the rest, which it can carry for others.
func (n *Node) offerSince(l *link, watermark int64, topics []Address) {
	if !l.syncs.Open(n.now) {
		return
	}
	var wanted, rest []ID
	looked := 0
	for id, entry := range n.custody.Mail() {
		if looked++; entry.Slot <= watermark || looked > maxOffers {
			break
		}
		if slices.Contains(topics, entry.Dest) {
			wanted = append(wanted, id)
		} else {
			rest = append(rest, id)
		}
	}
	l.syncs.Take(n.now, float64(looked*len(ID{}))*wiredByteTime.Seconds()) // the search is work too
	ids := slices.Concat(wanted, rest)
	if l.shared() {
		ids = ids[:min(len(ids), 4*maxSharedOffer)]
	}
	for _, id := range slices.Backward(ids) {
		n.offer(l, id)
	}
	// A neighbour that is passing by may not stay.
	if l.offers.Len() > 0 {
		n.within(&l.offerTimer, 2*n.backoff(l, radioChunk), func() { n.sendOffers(l) })
	}
}

// offerRecent lists the latest mail once more, for whoever missed every earlier chance.
func (n *Node) offerRecent(l *link) {
	if !l.shared() || l.offerTimer.Pending() || n.since(l.lastListed) < helloCeiling/2 && n.crowd(l).count > smallCrowd {
		return
	}
	if ids := n.topUp(l, nil, radioIDs); len(ids) > 0 && n.since(time.Unix(n.custody.Find(ids[0]).Arrived, 0)) < recentMail {
		n.sendIDs(l, envelope.Inv, ids, order{class: ClassBeacon, bucket: &l.syncs, delay: n.backoff(l, radioChunk)})
	}
}

// topUp adds the newest mail to ids until there are count of them.
func (n *Node) topUp(l *link, ids []ID, count int) []ID {
	looked := 0
	for id, entry := range n.custody.Mail() {
		if looked++; len(ids) >= count || looked > maxSharedOffer {
			break
		}
		if !slices.Contains(ids, id) && n.offerable(l, entry) && !n.sending(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (n *Node) sendOffers(l *link) {
	again := func() { n.sendOffers(l) }
	if !l.syncs.Open(n.now) {
		n.after(&l.offerTimer, l.syncs.Wait()+n.backoff(l, radioChunk), again)
		return
	}
	var ids []ID
	fresh := false // whether more wait that have never been listed
	for id, rounds := range l.offers.Backward() {
		if entry := n.custody.Find(id); entry == nil || !n.servable(entry) {
			l.offers.Delete(id)
		} else if len(ids) == l.idsPerPacket(l.Form != Raw) {
			if fresh = rounds == offerRounds; fresh || !l.shared() {
				break
			}
		} else if rounds == offerRounds || !l.shared() {
			ids = append(ids, id)
		}
	}
	for id, rounds := range l.offers.All() {
		if !l.shared() || len(ids) == radioIDs {
			break
		}
		if rounds < offerRounds {
			ids = append(ids, id)
		}
	}
	for _, id := range ids {
		n.countOffer(l, id)
	}
	n.list(l, ids)
	switch {
	case l.offers.Len() == 0:
	case !l.shared():
		n.after(&l.offerTimer, wiredPace, again)
	case fresh:
		n.after(&l.offerTimer, n.between(firstOffer/3, firstOffer), again)
	default:
		l.offerInterval = min(2*l.offerInterval, helloCeiling)
		n.after(&l.offerTimer, n.between(l.offerInterval, 2*l.offerInterval), again)
	}
}

// list sends an INV. A folder is its own INV, and gets the envelopes themselves.
func (n *Node) list(l *link, ids []ID) {
	switch {
	case len(ids) == 0:
	case l.Medium == Folder:
		for _, id := range ids {
			if entry := n.custody.Find(id); entry.Held() {
				n.serve(l, nil, entry)
				n.offerParts(l, id)
			}
		}
	case l.shared():
		n.sendIDs(l, envelope.Inv, n.topUp(l, ids, quietIDs), order{class: ClassAnswer, bucket: &l.syncs})
	default:
		n.sendIDs(l, envelope.Inv, ids, order{class: ClassAnswer, bucket: &l.syncs})
	}
}
