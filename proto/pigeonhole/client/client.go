// Package client reads and writes Pigeonhole boxes through one replica at a
// time. Callers say what they want, a box written or a stream followed, and the
// client finds a replica, retries, and picks the cheapest way that it offers.
//
// A Client is a state machine for one goroutine. It calls back only from Handle
// and Tick, and callbacks may use it freely.
package client

import (
	"math/rand/v2"
	"time"

	"roost/internal/pace"
	"roost/proto/airtime"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/internal/session"
	"roost/proto/pigeonhole/internal/wire"
	"roost/proto/pigeonhole/replica"
	"roost/proto/reticulum"
)

// Mode is how queries travel.
type Mode uint8

// The modes. Their numbers are stored.
const (
	Auto Mode = iota
	Request
	Channel
)

// Config is what a Client needs.
type Config struct {
	Net   *reticulum.Stack
	Store Store
	Rand  *rand.Rand
	// Schedule chooses the schedule for a medium. Nil means ScheduleFor.
	Schedule func(airtime.Medium) Schedule
	Mode     Mode
	// Local is the node's own replica, if it has one. It is used unless another is pinned.
	Local *replica.Replica
	// Relay says that the node relays for others, and so can point them to a replica.
	Relay bool
	// OnTrouble, if set, is told when a trouble begins, changes or ends.
	OnTrouble func()
}

// Client is a Pigeonhole client.
type Client struct {
	Config
	media     session.Media
	schedules map[reticulum.InterfaceID]*Schedule
	free      *Schedule // where there is no medium
	alarm     pace.Alarm

	directory
	hearing
	link         *link // nil while there is none
	writes       []*Write
	followers    []*Follower
	slots        map[pigeonhole.BoxID][]*slot
	later        []func(now time.Time) // answers from the local replica, kept for the next Tick
	tags         uint64
	trouble      Trouble
	troubleSince time.Time
	generation   uint64
	idleSince    time.Time // zero while it has work
}

// New loads the replicas that the store remembers.
func New(config Config) *Client {
	c := &Client{Config: config, media: session.Media{}, slots: map[pigeonhole.BoxID][]*slot{}}
	if c.Schedule == nil {
		c.Schedule = ScheduleFor
	}
	c.schedules, c.free = map[reticulum.InterfaceID]*Schedule{}, new(c.Schedule(airtime.Medium{}))
	c.Net.ListenPlain(wire.FindName)
	for _, k := range c.Store.Replicas() {
		c.known = append(c.known, &candidate{Known: k})
	}
	c.alarm.Soon()
	return c
}

// InterfaceUp tells the client of an interface that the stack now has.
func (c *Client) InterfaceUp(now time.Time, id reticulum.InterfaceID, i reticulum.Interface) {
	c.media[id] = airtime.Medium{Airtime: i.Airtime, Duty: i.Duty}
	c.schedules[id] = new(c.Schedule(c.media[id]))
	c.searchAgain(now, id)
	c.alarm.Soon()
}

// InterfaceDown tells the client that an interface has gone.
func (c *Client) InterfaceDown(id reticulum.InterfaceID) {
	delete(c.media, id)
	delete(c.schedules, id)
	c.alarm.Soon()
}

// Handle takes every event of the stack.
func (c *Client) Handle(now time.Time, event reticulum.Event) {
	switch e := event.(type) {
	case reticulum.Announced:
		if e.Name == pigeonhole.ReplicaName {
			c.announced(now, e.Path)
		}
	case reticulum.PlainReceived:
		if e.Name != wire.FindName {
			return
		}
		if pause, ok := wire.ParsePause(e.Data); ok {
			c.heardPause(now, e.Interface, pause)
		} else {
			c.heardSearch(now, e)
		}
	default:
		if c.link != nil && c.link.session != nil && c.link.session.Handle(now, event) {
			c.alarm.Soon()
		}
	}
}

// Wake tells when to call Tick.
func (c *Client) Wake() time.Time { return c.alarm.Next }

// Tick delivers what has come and asks for what is due.
func (c *Client) Tick(now time.Time) {
	c.alarm.Reset(now)
	later := c.later
	c.later = nil
	for _, answer := range later {
		answer(now)
	}
	if c.link != nil && c.link.session != nil {
		c.link.session.Tick(now)
	}
	c.deliver(now)
	if c.busy() {
		c.idleSince = time.Time{}
	} else if c.idleSince.IsZero() {
		c.idleSince = now
	}
	c.connect(now)
	if c.Ready() {
		c.probe(now)
		c.sendWrites(now)
		c.sendSubscriptions(now)
		c.sendReads(now)
		c.pollBridge(now)
		c.sendReadsAhead(now)
	}
	if c.alarm.Due(c.behindUntil) {
		c.lag = 0
	}
	before := c.trouble
	c.trouble, c.troubleSince = c.diagnose()
	if c.trouble != before && c.OnTrouble != nil {
		c.OnTrouble()
	}
	if c.link != nil && c.link.session != nil {
		c.alarm.Next = pace.Earliest(c.alarm.Next, c.link.session.Wake())
	}
}

// Ready reports whether a write could be sent now.
func (c *Client) Ready() bool { return c.link != nil && c.link.up }

// Generation changes whenever the client has got a new Link, to the same replica
// or to another. Either is a reason to doubt what the replica holds.
func (c *Client) Generation() uint64 { return c.generation }

// Credulous reports whether the schedule leaves out all checks of the replica.
func (c *Client) Credulous() bool { return c.schedule().Credulous }

// Thrifty reports whether boxes cost airtime, ours or that of our own replica,
// and if so about how much one write takes.
func (c *Client) Thrifty() (time.Duration, bool) {
	s := c.schedule()
	if c.usingLocal() {
		for _, id := range c.media.IDs() {
			if c.schedules[id].Thrifty {
				s = c.schedules[id]
			}
		}
	}
	if !s.Thrifty {
		return 0, false
	}
	return s.Medium.Airtime(wire.MeshWriteSize), true
}

// OnRadio reports whether our own queries cost airtime, or might once there is a replica.
func (c *Client) OnRadio() bool { return c.schedule().Medium.Radio() || !c.Ready() }

var plainKinds = map[reticulum.Address]string{wire.FindName.PlainAddress(): "replica search"}

// PlainKind says what a packet is, if it goes to one of roost's own PLAIN destinations.
func PlainKind(to reticulum.Address) string { return plainKinds[to] }
