package spore

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"roost/proto/spore/internal/custody"
	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/timer"
)

// An outgoing is a message of the user's that has not been sent, or not yet acknowledged.
type outgoing struct {
	Tag                int64
	Dest               Address
	Direct, Clear, Mix bool
	Stamp              int
	// Content is a post's payload or direct mail's text. A file has none: its root is its name,
	// and cannot be made again.
	Content []byte

	IDs         []ID // of every copy, the current one last
	Flags       byte // of the current copy
	Expiry      uint32
	Made        time.Time
	Unconfirmed bool // no neighbour had confirmed the date that Expiry counts from
	SealOnly    bool

	State   State
	Note    string
	Left    []string // the links by which the current copy has gone
	Retries int

	jobs   []*job
	mining bool
	timer  timer.Timer
}

func outboxKey(tag int64) string { return fmt.Sprintf("%020d", tag) }

func (o *outgoing) awaitsReceipt() bool { return o.Direct && !o.Mix }

func (n *Node) entryOf(o *outgoing) *custody.Entry {
	if len(o.IDs) == 0 {
		return nil
	}
	return n.custody.Find(o.IDs[len(o.IDs)-1])
}

// newOutgoing makes room for a message of so many envelopes and bytes.
func (n *Node) newOutgoing(d Draft, count, bytes int) (*outgoing, error) {
	if d.Tag <= 0 {
		return nil, errors.New("a message needs a tag above zero")
	}
	if !n.custody.CanKeep(count, bytes) {
		return nil, errors.New("your own mail and files fill their half of the SPORE store; they leave it after 7 days")
	}
	if d.direct() {
		if _, err := n.contact(d.Peer); err != nil {
			return nil, err
		}
	}
	n.Cancel(d.Tag)
	for _, old := range n.outbox.All() {
		if !n.outbox.Full() {
			break
		}
		if old.State != Queued {
			n.finish(old)
		}
	}
	if n.outbox.Full() {
		return nil, fmt.Errorf("%d messages are waiting to be sent; cancel some or connect an interface", maxOutbox)
	}
	return &outgoing{Tag: d.Tag, Dest: d.dest(), Direct: d.direct(), Clear: d.Clear, Mix: d.Mix, Stamp: d.Stamp}, nil
}

// report stores a message and tells the user of any change. A state never goes back.
func (n *Node) report(o *outgoing, state State, note string) {
	if state > o.State || state == o.State && note != o.Note {
		o.State, o.Note = state, note
		n.emit(Progress{o.Tag, state, note})
	}
	n.put(kindOutbox, outboxKey(o.Tag), o)
}

// launch sends the current copy on those of links that should have it.
func (n *Node) launch(o *outgoing, links []*link) {
	entry := n.entryOf(o)
	e, ok := n.custody.Read(entry)
	if !ok {
		n.remake(o)
		return
	}
	job := order{class: ClassOwn, patience: mailLife, mail: o}
	if via, wrapped := n.route(o.Dest); via != nil && !e.Has(envelope.Flood) && via.carries(entry) && slices.Contains(links, via) {
		links, job.forms = []*link{via}, via.formFor(wrapped)
	}
	for _, l := range links {
		// Fragments are too dear to repeat blindly on a radio. Whoever lacks them can ask.
		repeatsFragments := l.shared() && e.Size() > radioRawMTU && slices.Contains(o.Left, l.Name)
		if l.carries(entry) && !repeatsFragments {
			n.transmit(l, e, entry.ID, job)
		}
	}
	n.settle(o)
}

// remake replaces a copy that has expired unsent or was damaged in the store.
func (n *Node) remake(o *outgoing) {
	n.stopCopy(o)
	for _, id := range o.IDs {
		delete(n.awaited, id)
	}
	o.IDs, o.Retries = nil, 0
	if o.Content != nil {
		n.build(o)
		return
	}
	n.report(o, Failed, "the file expired before it could be sent")
	n.finish(o)
}

// launchWaiting gives a link that has come up the mail that never left, and a radio also the
// day's mail that left only by other links. The rest is offered by INV.
func (n *Node) launchWaiting(l *link) {
	for _, o := range n.outbox.All() {
		switch {
		case o.mining:
		case len(o.IDs) == 0:
			if p := n.peer(o.Dest); p != nil {
				n.timers.Stop(&p.knockTimer)
			}
		case len(o.Left) == 0, l.shared() && o.State == Transmitted && n.since(o.Made) < day && !slices.Contains(o.Left, l.Name):
			n.launch(o, []*link{l})
		}
	}
	for _, o := range n.outbox.All() {
		if len(o.IDs) == 0 && !o.mining {
			n.build(o)
		}
	}
}

// left notes that a whole copy has gone out on l, or with nil in a bag.
func (n *Node) left(o *outgoing, l *link, id ID) {
	name := "bag"
	if l != nil {
		name = l.Name
		if l.shared() && !slices.Contains(o.Left, name) {
			n.offer(l, id)
		} else if l.Medium == Folder {
			n.offerParts(l, id)
		}
	}
	if !slices.Contains(o.Left, name) {
		o.Left = append(o.Left[max(0, len(o.Left)-maxLinkNames/16):], name)
	}
	if o.State == Queued {
		n.report(o, Transmitted, "")
	}
	n.settle(o)
}

// settle stores a message and sets the timer for its next step.
func (n *Node) settle(o *outgoing) {
	note := ""
	if o.State == Queued && len(o.jobs) == 0 {
		note = "waits for an interface"
		if len(n.links) > 0 && !slices.ContainsFunc(n.links, func(l *link) bool { return l.Callsign == "" }) {
			note = "waits for an interface that may carry encrypted mail; ham mode may not"
		}
	}
	n.report(o, o.State, note)
	n.schedule(o)
}

func (n *Node) schedule(o *outgoing) {
	switch {
	case len(o.jobs) == 0 && len(o.Left) > 0 && o.awaitsReceipt() && o.Retries < maxRetries:
		n.after(&o.timer, firstRetry<<o.Retries, func() { n.retry(o) })
	case o.State == Queued:
		n.timers.Set(&o.timer, o.Made.Add(mailLife-day), func() { n.remake(o) })
	case o.awaitsReceipt() || o.Unconfirmed || len(o.jobs) > 0:
		n.timers.Set(&o.timer, o.Made.Add(mailLife), func() { n.finish(o) })
	default:
		n.timers.Set(&o.timer, o.Made.Add(day), func() { n.finish(o) })
	}
}

// retry is §5.4d and §5.6. Flags are signed, so flooding takes a new copy, and ratchet ciphertext
// is never sent under two IDs. A seal takes over from a session that has never been answered, and
// on the last try from any session: the recipient may have lost it.
func (n *Node) retry(o *outgoing) {
	o.Retries++
	p := n.peer(o.Dest)
	doubtful := o.Flags&envelope.Ratchet != 0 && (o.Retries == maxRetries || len(p.Sessions) == 0 || !p.Sessions[0].Confirmed())
	if o.Content != nil && (doubtful || o.Flags&envelope.Flood == 0) && len(n.links) > 0 {
		o.SealOnly = doubtful
		n.build(o)
		return
	}
	n.launch(o, n.links)
}

// prekeyArrived sends the mail that waited for p's prekey, and seals again what went to one that
// p has probably deleted.
func (n *Node) prekeyArrived(p *peer, wasStale bool) {
	for _, o := range n.outbox.All() {
		if o.Dest == p.Address && o.Content != nil && !o.Clear && !o.mining && (len(o.IDs) == 0 || wasStale && o.awaitsReceipt()) {
			n.build(o)
		}
	}
}

func (n *Node) hasMailFor(dest Address) bool {
	for _, o := range n.outbox.All() {
		if o.Dest == dest {
			return true
		}
	}
	return false
}

// reissueMisdated sends again what was dated by a clock so far behind that it was born expired.
func (n *Node) reissueMisdated() {
	for _, o := range n.outbox.All() {
		if o.Unconfirmed && len(o.IDs) > 0 && o.Content != nil && int64(o.Expiry) < n.date() {
			n.remake(o)
		}
	}
}

// takeReceipt believes only the recipient: anyone can sign the ID that they overheard.
func (n *Node) takeReceipt(a *arrival, id ID) {
	o := n.awaited[id]
	if o == nil || !o.awaitsReceipt() || a.sender != o.Dest {
		return
	}
	if p := n.peer(o.Dest); o.SealOnly && o.Retries == maxRetries && id == o.IDs[len(o.IDs)-1] && p.Roost {
		p.Stalled = true
		n.savePeer(p)
	}
	n.report(o, Acknowledged, "")
	if o.Content != nil {
		n.stopCopy(o)
	}
	n.finish(o)
}

// echoed notes that another node has been heard to have an envelope.
func (n *Node) echoed(id ID) {
	if o := n.awaited[id]; o != nil && o.State < Relayed {
		n.report(o, Relayed, "")
	}
}

// sending reports whether an envelope is a message of the user's that is still going out.
func (n *Node) sending(id ID) bool {
	o := n.awaited[id]
	return o != nil && len(o.jobs) > 0
}

func (n *Node) stopJobs(o *outgoing) {
	for len(o.jobs) > 0 {
		n.withdraw(o.jobs[0])
	}
}

// stopCopy stops sending and serving the current copy.
func (n *Node) stopCopy(o *outgoing) {
	n.stopJobs(o)
	if entry := n.entryOf(o); entry != nil {
		n.withdrawEverywhere(entry.ID)
		n.custody.Release(entry)
	}
}

// finish takes a message out of the outbox. What is held of it stays, to be served.
func (n *Node) finish(o *outgoing) {
	n.stopJobs(o)
	n.timers.Stop(&o.timer)
	for _, id := range o.IDs {
		delete(n.awaited, id)
	}
	n.outbox.Delete(o.Tag)
	n.cfg.Store.DeleteRecord(kindOutbox, outboxKey(o.Tag))
}

// Cancel stops sending the message with this tag, and reports whether it was in the outbox. Copies
// that have left cannot be called back.
func (n *Node) Cancel(tag int64) bool {
	o := n.outbox.Get(tag)
	if o != nil {
		n.stopCopy(o)
		n.finish(o)
	}
	return o != nil
}

// Retry sends the message with this tag again now, and reports whether it is in the outbox.
func (n *Node) Retry(now time.Time, tag int64) bool {
	n.at(now)
	o := n.outbox.Get(tag)
	switch {
	case o == nil || o.mining:
	case len(o.IDs) == 0:
		if p := n.peer(o.Dest); p != nil {
			n.timers.Stop(&p.knockTimer)
		}
		n.build(o)
	default:
		o.Retries, o.Left = 0, nil
		n.launch(o, n.links)
	}
	return o != nil
}

func (n *Node) resumeOutbox() {
	for _, o := range n.outbox.All() {
		for _, id := range o.IDs {
			n.awaited[id] = o
		}
		if len(o.IDs) > 0 {
			n.schedule(o)
		} else {
			// Not at once: a node that is loaded only to be read should start no mining.
			n.after(&o.timer, 0, func() {
				if len(o.IDs) == 0 && !o.mining {
					n.build(o)
				}
			})
		}
	}
}
