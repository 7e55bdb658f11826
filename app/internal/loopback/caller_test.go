package loopback

import (
	"crypto/rand"
	"slices"
	"testing"
	"time"

	"roost/proto/pigeonhole"
	"roost/proto/reticulum"
	"roost/radio/port"
)

// inFlight is how many queries the protocol lets a client have open.
const inFlight = 8

// A caller is a bare Reticulum stack with a Link to a node's replica.
type caller struct {
	t      testing.TB
	stack  *reticulum.Stack
	port   port.Port
	frames chan port.Event
	timer  *time.Timer
	events []reticulum.Event
	link   reticulum.LinkID
}

func dial(n *node) *caller {
	c := &caller{t: n.t, frames: make(chan port.Event, 64), timer: time.NewTimer(0)}
	c.stack = reticulum.New(reticulum.Config{Identity: reticulum.NewIdentity(rand.Reader), Rand: rand.Reader})
	c.stack.AddInterface(time.Now(), 1, reticulum.Interface{})
	c.port = port.Dial("caller", "tcp", n.listen, port.HDLC, c.frames)
	n.t.Cleanup(c.port.Close)
	var err error
	c.link, err = c.stack.OpenLink(time.Now(), next[reticulum.Announced](c).Address, reticulum.Options{})
	check(n.t, err)
	next[reticulum.LinkUp](c)
	return c
}

// next runs the stack until it has an event of one kind.
func next[E reticulum.Event](c *caller) E {
	for {
		for c.events = append(c.events, c.stack.Events()...); len(c.events) > 0; {
			event := c.events[0]
			if c.events = c.events[1:]; isFailure(event) {
				c.t.Fatalf("%#v", event)
			} else if wanted, ok := event.(E); ok {
				return wanted
			}
		}
		for _, out := range c.stack.Sends() {
			c.port.Send(out.Frame)
		}
		c.wait()
	}
}

func isFailure(event reticulum.Event) bool {
	switch event.(type) {
	case reticulum.RequestFailed, reticulum.LinkDown:
		return true
	}
	return false
}

func (c *caller) wait() {
	c.timer.Reset(patience)
	select {
	case event := <-c.frames:
		for now := time.Now(); ; event = <-c.frames {
			if event.Kind == port.Frame {
				c.stack.Receive(now, 1, event.Data)
			}
			if len(c.frames) == 0 {
				c.stack.Tick(now)
				return
			}
		}
	case <-c.timer.C:
		c.t.Fatal("the node has gone silent")
	}
}

func (c *caller) send(query []byte) {
	_, err := c.stack.Request(time.Now(), c.link, []string{"read", "write"}[query[0]], query, reticulum.Options{Timeout: patience})
	check(c.t, err)
}

// load sends some queries, as many at a time as a client may, and returns how many were answered each second.
// Each must succeed with a reply of the given size.
func (c *caller) load(count, replySize int, query func(i int) []byte) float64 {
	began := time.Now()
	for i := range count + inFlight {
		if i >= inFlight {
			if reply := next[reticulum.Responded](c).Data; len(reply) != replySize || reply[0] != 0 {
				c.t.Fatalf("got the reply %.8x of %d bytes", reply, len(reply))
			}
		}
		if i < count {
			c.send(query(i))
		}
	}
	return float64(count) / time.Since(began).Seconds()
}

func query(op byte, parts ...[]byte) []byte { return append([]byte{op}, slices.Concat(parts...)...) }

func writeOf(box pigeonhole.Box) []byte { return query(1, box.ID[:], box.Signature[:], box.Ciphertext) }
