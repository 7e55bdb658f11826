package spore

import (
	"cmp"
	"slices"
	"time"

	"roost/proto/spore/internal/bound"
	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/fountain"
	"roost/proto/spore/internal/timer"
)

// A Medium is how an interface behaves, whatever frames it.
type Medium int

// The media.
const (
	// Wire reaches its peers directly, and they do not hear each other.
	Wire Medium = iota
	// Radio is shared, slow and lossy. Floods are repeated on it, with damping.
	Radio
	// Folder keeps whatever is sent, for anyone to read later. Nobody answers.
	Folder
)

// A Form is whether envelopes travel bare or inside Reticulum packets to spore.mesh.
type Form int

// The forms.
const (
	Raw Form = iota
	Wrapped
	// Auto sends raw, and adds a wrapped copy while a neighbour is known that hears only those.
	Auto
)

// An Interface is one way to other nodes.
type Interface struct {
	Name   string
	Medium Medium
	Form   Form
	// MTU is the largest envelope sent whole. Zero picks the most that the medium and form allow.
	MTU int
	// Airtime is how long so many bytes take, and Budget how much of that an hour permits. Without
	// them the link counts as 10 MB/s.
	Airtime func(bytes int) time.Duration
	Budget  time.Duration
	// Metered says that the caller's queue holds relayed traffic to its share of the budget.
	Metered bool
	// Unconnected marks a wire, such as UDP or a cable, that is up whether or not anyone is at its
	// other end. Each announce heard there counts as a meeting.
	Unconnected bool
	// Quiet keeps the node silent until it has heard SPORE here.
	Quiet bool
	// Gateway lets public traffic and announces from wires onto this radio.
	Gateway bool
	// Callsign turns on ham mode: nothing encrypted or anonymous is sent, and announces identify
	// the station.
	Callsign string
}

type link struct {
	Interface
	neighbours *bound.Table[Address, *neighbour]

	jobs             map[jobKey]*job
	others, jobBytes int // of the jobs that are not the user's own

	relays, syncs, receipts, announces bound.Bucket

	helloInterval time.Duration
	lastHello     time.Time
	offers        *bound.Table[ID, int] // how many more times to offer each
	offerInterval time.Duration
	lastListed    time.Time // when anyone last sent an INV that named something we have seen
	partialBytes  int

	helloTimer, floodTimer, identTimer, offerTimer, wantTimer timer.Timer
}

// A neighbour has been heard announcing itself with no relay between.
type neighbour struct {
	raw, wrapped time.Time
	busy         byte
	topics       []Address
	watermark    int64 // the newest slot when it was last heard
}

func (nb *neighbour) heard() time.Time {
	if nb.raw.After(nb.wrapped) {
		return nb.raw
	}
	return nb.wrapped
}

func (l *link) shared() bool { return l.Medium == Radio }

// share is a bucket of seconds of airtime that refills at a share of the link's budget. A radio
// may save up half an hour's worth, a wire ten seconds'.
func (l *link) share(share float64) bound.Bucket {
	rate := share * l.Budget.Seconds() / time.Hour.Seconds()
	if l.shared() {
		return bound.Bucket{Rate: rate, Burst: rate * 1800}
	}
	return bound.Bucket{Rate: rate, Burst: rate * 10}
}

func (l *link) cost(bytes int) float64 { return l.Airtime(bytes).Seconds() }

func newLink(i Interface) *link {
	if i.Airtime == nil {
		i.Airtime = func(bytes int) time.Duration { return time.Duration(bytes) * wiredByteTime }
	}
	i.Budget = cmp.Or(i.Budget, time.Hour)
	l := &link{
		Interface: i, jobs: map[jobKey]*job{}, helloInterval: helloFloor,
		neighbours: bound.NewTable[Address, *neighbour](maxNeighbours),
		offers:     bound.NewTable[ID, int](maxOffers),
	}
	if l.shared() {
		l.offers = bound.NewTable[ID, int](maxSharedOffer)
	} else if l.Medium == Folder {
		l.offers = bound.NewTable[ID, int](maxFolderOffers)
	}
	l.relays, l.syncs = l.share(relayShare), l.share(syncShare)
	l.receipts, l.announces = l.share(receiptShare), l.share(announceShare)
	return l
}

// Up adds an interface, or replaces the one of that name.
func (n *Node) Up(now time.Time, i Interface) {
	n.Down(now, i.Name)
	l := newLink(i)
	n.links = append(n.links, l)
	if !l.Quiet {
		n.open(l)
	}
}

func (n *Node) open(l *link) {
	l.Quiet = false
	n.startBeacons(l)
	n.launchWaiting(l)
	n.hurryFetches()
	// A reference node says nothing on connecting, so on a wire the connection is the meeting.
	if !l.shared() {
		n.offerSince(l, 0, nil)
	}
}

// Down removes an interface and withdraws what was waiting for it.
func (n *Node) Down(now time.Time, name string) {
	n.at(now)
	l := n.link(name)
	if l == nil {
		return
	}
	n.links = slices.DeleteFunc(n.links, func(other *link) bool { return other == l })
	for _, t := range []*timer.Timer{&l.helloTimer, &l.floodTimer, &l.identTimer, &l.offerTimer, &l.wantTimer} {
		n.timers.Stop(t)
	}
	for _, j := range l.waiting() {
		n.withdraw(j)
		if j.mail != nil {
			n.settle(j.mail)
		}
	}
}

func (n *Node) link(name string) *link {
	if i := slices.IndexFunc(n.links, func(l *link) bool { return l.Name == name }); i >= 0 {
		return n.links[i]
	}
	return nil
}

func (n *Node) hasRadio() bool { return slices.ContainsFunc(n.links, (*link).shared) }

// A crowd sums up a link's fresh neighbours.
type crowd struct {
	count       int
	leastBusy   byte
	wrappedOnly bool
}

func (n *Node) crowd(l *link) (c crowd) {
	for _, nb := range l.neighbours.Backward() {
		if n.since(nb.heard()) >= pathFresh {
			break
		}
		if c.count == 0 || nb.busy < c.leastBusy {
			c.leastBusy = nb.busy
		}
		c.count++
		c.wrappedOnly = c.wrappedOnly || n.since(nb.raw) >= pathFresh
	}
	return c
}

// forms lists, as wrapped or not, the copies that reach every neighbour.
func (n *Node) forms(l *link) []bool {
	if l.Form == Auto && n.crowd(l).wrappedOnly {
		return []bool{false, true}
	}
	return []bool{l.Form == Wrapped}
}

// formFor is the one form that answers something heard in the given form.
func (l *link) formFor(wrapped bool) []bool {
	return []bool{l.Form == Wrapped || l.Form == Auto && wrapped}
}

func (l *link) mtu(wrapped bool) int {
	switch {
	case wrapped:
		return min(cmp.Or(l.MTU, radioWrappedMTU), radioWrappedMTU)
	case l.shared():
		return cmp.Or(l.MTU, radioRawMTU)
	}
	return cmp.Or(l.MTU, 1<<16)
}

// cut says how to fragment an envelope that is over the MTU. A wire gets the reference's few
// repairs. A radio gets enough to decode one-way at 30 % loss.
func (l *link) cut(size int, wrapped bool) (chunk, repairs int) {
	chunk = l.mtu(wrapped) - fountain.Overhead
	if !l.shared() {
		return chunk, fountain.Count(size, chunk)/8 + 2
	}
	chunk = min(chunk, radioChunk)
	return chunk, fountain.Count(size, chunk)*3/4 + 1
}

// frames is what carries e on l: itself, its fragments, or nothing if it is too large.
func (n *Node) frames(l *link, e envelope.Envelope, wrapped bool) (frames [][]byte) {
	if e.Size() <= l.mtu(wrapped) {
		return [][]byte{e.Wire()}
	}
	chunk, repairs := l.cut(e.Size(), wrapped)
	for _, fragment := range fountain.Split(e, chunk, repairs) {
		n.glimpse(fragment.ID(), e.Expiry)
		frames = append(frames, fragment.Wire())
	}
	return frames
}

// frameSizes is the lengths of what frames would return.
func (l *link) frameSizes(size int, wrapped bool) []int {
	if size <= l.mtu(wrapped) {
		return []int{size}
	}
	chunk, repairs := l.cut(size, wrapped)
	return slices.Repeat([]int{chunk + fountain.Overhead}, min(fountain.Count(size, chunk)+repairs, fountain.MaxCount))
}
