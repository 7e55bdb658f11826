// Package spore is a SPORE v1 node, tiers T0 to T2, with direct mail, topics, files and mixing.
//
// A [Node] is a state machine for one goroutine. It does no I/O and reads no clock: every now is
// the caller's steady clock. After each batch of calls the caller commits the [Store], and only
// then acts on [Node.Sends] and [Node.Events]; that order is what keeps a ratchet key from being
// used twice and a receipt from promising what was not stored. If the commit fails, the caller
// discards the Node and loads another.
package spore

import (
	"cmp"
	"crypto/ed25519"
	"io"
	"math"
	"math/rand/v2"
	"time"

	"roost/proto/spore/internal/bound"
	"roost/proto/spore/internal/calendar"
	"roost/proto/spore/internal/custody"
	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/seal"
	"roost/proto/spore/internal/timer"
)

// An Address names a node or a topic.
type Address = envelope.Address

// An ID names an envelope. The ID of a file's root manifest is its magnet.
type ID = envelope.ID

// Config is what a Node needs from its host.
type Config struct {
	Name   string
	Store  Store
	Random io.Reader
	// Wall reads the wall clock, which may be unset or wrong.
	Wall func() time.Time
	// Offload runs work beside the loop and then done on it, unless the Node has been discarded.
	Offload func(work func(), done func(now time.Time))
	// Mix makes the node peel and batch other people's onions.
	Mix bool
	// StoreBytes bounds the held envelopes. The default is 32 MiB.
	StoreBytes int
	// OfflineWindow is how long prekeys and skipped ratchet keys live. The default is 7 days.
	OfflineWindow time.Duration
}

// A Node is the whole protocol state of one identity.
type Node struct {
	cfg    Config
	now    time.Time
	wall   int64
	dice   *rand.Rand
	timers timer.Queue

	key      ed25519.PrivateKey
	address  Address
	prekeys  prekeyRecord
	calendar calendar.Calendar

	links      []*link
	lastFlood  *bound.Table[string, time.Time] // by link, outliving a reconnection
	jobs       map[uint64]*job
	lastTicket uint64
	beacons    uint32 // how many were made, to give each its own ID

	custody  *custody.Store
	fleeting *bound.Table[ID, time.Time] // until when to remember what is not worth a write: announces and our own fragments
	paths    *bound.Table[Address, []path]
	wants    *bound.Table[ID, *want]
	partials partials
	quotas   quotas

	contacts, strangers *bound.Table[Address, *peer]
	topics              *bound.Table[Address, *topic]
	rumours             *bound.Table[Address, struct{}] // topics heard of
	outbox              *bound.Table[int64, *outgoing]
	awaited             map[ID]*outgoing
	lastMailExpiry      uint32
	files               *bound.Table[ID, *sharedFile]
	fetches             []*fetch
	mix                 mixPool

	prekeyTimer, sweepTimer timer.Timer
	lastFlush, lastAnswer   time.Time

	sends    []Send
	events   []Event
	counters Counters
}

// Load builds a node from its store, and gives an empty store a new identity. It fails rather
// than replace a key that it cannot read.
func Load(now time.Time, cfg Config) (*Node, error) {
	cfg.StoreBytes = cmp.Or(cfg.StoreBytes, defaultStoreBytes)
	cfg.OfflineWindow = cmp.Or(cfg.OfflineWindow, defaultOfflineWindow)
	n := &Node{
		cfg: cfg, now: now, lastFlush: now,
		dice:      rand.New(rand.NewChaCha8(seal.RandomKey(cfg.Random))),
		lastFlood: bound.NewTable[string, time.Time](maxLinkNames),
		jobs:      map[uint64]*job{},
		fleeting:  bound.NewTable[ID, time.Time](maxFleeting),
		paths:     bound.NewTable[Address, []path](maxPaths),
		wants:     bound.NewTable[ID, *want](maxWants),
		partials:  newPartials(),
		quotas:    newQuotas(),
		contacts:  bound.NewTable[Address, *peer](maxPeers),
		strangers: bound.NewTable[Address, *peer](maxPeers),
		topics:    bound.NewTable[Address, *topic](maxTopics),
		rumours:   bound.NewTable[Address, struct{}](maxTopics),
		outbox:    bound.NewTable[int64, *outgoing](maxOutbox),
		awaited:   map[ID]*outgoing{},
		files:     bound.NewTable[ID, *sharedFile](maxFiles),
	}
	if err := n.load(); err != nil {
		return nil, err
	}
	n.custody = custody.Load(cfg.Store, cfg.StoreBytes)
	n.at(now)
	n.settlePrekeys()
	n.sweep()
	n.resumeFragments()
	n.resumeFetches()
	n.resumeOutbox()
	n.resumeMix()
	return n, nil
}

// Address is this node's own.
func (n *Node) Address() Address { return n.address }

// SetName changes the name that the node announces.
func (n *Node) SetName(now time.Time, name string) {
	if n.at(now); name != n.cfg.Name {
		n.cfg.Name = name
		n.announceChange()
	}
}

// Tick does whatever is due.
func (n *Node) Tick(now time.Time) {
	n.at(now)
	n.timers.Run(now)
}

// Wake is when Tick next has work.
func (n *Node) Wake() time.Time { return n.timers.Next() }

// Sends drains what is to be transmitted or withdrawn, in order.
func (n *Node) Sends() []Send {
	sends := n.sends
	n.sends = nil
	return sends
}

// Events drains what the user should learn. They are to be stored in the same commit as the
// node's state: it will not report them again.
func (n *Node) Events() []Event {
	events := n.events
	n.events = nil
	return events
}

// Counters returns the totals since Load.
func (n *Node) Counters() Counters {
	c := n.counters
	c.Held, c.HeldBytes = n.custody.Usage()
	c.ClockDoubted = !n.calendar.Trusted(n.now, n.wall)
	return c
}

// at sets the time for the call under way.
func (n *Node) at(now time.Time) {
	n.now, n.wall = now, n.cfg.Wall().Unix()
	if n.calendar.Follow(now, n.wall) {
		n.dateChanged()
	}
}

func (n *Node) dateChanged() {
	n.put(kindNode, keyCalendar, n.calendar)
	n.reissueMisdated()
}

func (n *Node) date() int64 { return n.calendar.Date(n.now, n.wall) }

func expiryAfter(date int64, life time.Duration) uint32 {
	// The margin leaves room for what counts upwards from an expiry, such as mining.
	return uint32(min(max(date, 0)+int64(life.Seconds()), math.MaxUint32-1<<26))
}

func (n *Node) expired(expiry uint32) bool {
	return int64(expiry) < n.wall && n.calendar.Trusted(n.now, n.wall)
}

// life is how long to hold an envelope that has not expired.
func (n *Node) life(expiry uint32) time.Duration {
	if !n.calendar.Trusted(n.now, n.wall) {
		return mailLife
	}
	return time.Duration(int64(expiry)-n.wall) * time.Second
}

func (n *Node) since(t time.Time) time.Duration { return n.now.Sub(t) }

func (n *Node) after(t *timer.Timer, d time.Duration, run func()) { n.timers.Set(t, n.now.Add(d), run) }

func (n *Node) within(t *timer.Timer, d time.Duration, run func()) {
	n.timers.Hasten(t, n.now.Add(d), run)
}

func (n *Node) between(least, most time.Duration) time.Duration {
	return least + time.Duration(n.dice.Int64N(int64(most-least)+1))
}

// settlePrekeys mints and wipes prekeys by the steady clock, so that a wrong date costs no key.
func (n *Node) settlePrekeys() {
	ring := &n.prekeys.Ring
	before := *ring
	var newest seal.Key
	if len(before) > 0 {
		newest = before.Newest().Public
	}
	if ring.Settle(n.cfg.Random, n.now, n.cfg.OfflineWindow) {
		if len(before) > 0 && ring.Newest().Public != newest {
			n.prekeys.Rotated = true
			n.announceChange()
		}
		n.put(kindNode, keyPrekeys, n.prekeys)
	}
	n.timers.Set(&n.prekeyTimer, ring.Due(n.cfg.OfflineWindow), n.settlePrekeys)
}

// sweep drops what has run out. It writes only if something has.
func (n *Node) sweep() {
	n.custody.Sweep(n.now)
	for id, until := range n.fleeting.All() {
		if !until.After(n.now) {
			n.fleeting.Delete(id)
		}
	}
	n.sweepPeers()
	n.sweepTopics()
	n.sweepFiles()
	n.sweepFragments()
	n.after(&n.sweepTimer, sweepEvery, n.sweep)
}

func (n *Node) emit(e Event) { n.events = append(n.events, e) }
