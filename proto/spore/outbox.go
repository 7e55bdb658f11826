package spore

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"roost/internal/pace"
	"roost/proto/airtime"
	"roost/proto/internal/table"
	"roost/proto/spore/internal/custody"
	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/seal"
)

// An outgoing is a message of the user's that has not been sent, or not yet acknowledged.
type outgoing struct {
	Tag                int64
	Dest               Address
	Direct, Clear, Mix bool
	Keyed              bool // a post that must go under its topic's key
	Stamp              int
	Content            []byte // its text; a file has none
	Encoded            bool   // Content is a post's whole payload, as format 1 stored it
	File               ID     // the magnet of its record, if it is a file
	Dated              uint32
	Posted             time.Time

	IDs         []ID // of every copy, the current one last
	Flags       byte // of the current copy
	Expiry      uint32
	Made        time.Time
	Unconfirmed bool // no neighbour had confirmed the date that Expiry counts from
	SealOnly    bool
	SealedTo    seal.Key // the prekey of the current copy, if it is sealed

	State   State
	Note    string
	Left    []string // the links by which the current copy has gone
	Retries int

	jobs   []*job
	mining bool
	timer  pace.Timer
}

// outbox keeps the user's messages until each has been sent or acknowledged.
type outbox struct {
	*host
	me        *identity
	archive   *archive
	links     *linkSet
	peers     *directory
	sessions  *sessions
	tx        *transmitter
	syncer    *syncer
	topics    *topicList
	announcer *announcer
	mixer     *mixer
	// manifestOf is the root manifest to offer a file with, or why there is none.
	manifestOf func(*outgoing) (payload []byte, problem string)
	onOffer    func(o *outgoing, magnet ID)
	fileLasts  func(file ID) bool
	// onNeedless is told of a file that has been fetched by its one reader, or cancelled.
	onNeedless func(file ID)

	byTag     *table.Table[int64, *outgoing]
	awaited   map[ID]*outgoing // by the ID of each copy
	lastDated uint32
}

func outboxKey(tag int64) string { return fmt.Sprintf("%020d", tag) }

func (o *outgoing) awaitsReceipt() bool { return o.Direct && !o.Mix }

func (ob *outbox) entryOf(o *outgoing) *custody.Entry {
	if len(o.IDs) == 0 {
		return nil
	}
	return ob.archive.Find(o.IDs[len(o.IDs)-1])
}

var errStoreFull = errors.New("your own mail and files fill their half of the SPORE store; " +
	"cancel a file that has not been fetched, or raise spore.max_store_mb")

// newOutgoing makes room for a message of so many bytes.
func (ob *outbox) newOutgoing(d Draft, bytes int) (*outgoing, error) {
	if d.Tag <= 0 && !d.Reaction {
		return nil, errors.New("a message needs a tag above zero")
	}
	if !ob.archive.CanKeep(1, bytes) {
		return nil, errStoreFull
	}
	if d.direct() {
		if _, err := ob.peers.contact(d.Peer); err != nil {
			return nil, err
		}
	}
	ob.Cancel(d.Tag)
	if ob.byTag.Full() && !ob.makeRoom() {
		return nil, fmt.Errorf("%d messages are waiting to be sent; cancel some or connect an interface", maxOutbox)
	}
	return &outgoing{Tag: d.Tag, Dest: d.dest(), Direct: d.direct(), Clear: d.Clear, Mix: d.Mix, Stamp: d.Stamp}, nil
}

// makeRoom forgets the oldest message that has left. A letter that awaits its receipt goes only if no post can.
func (ob *outbox) makeRoom() bool {
	var letter *outgoing
	for _, o := range ob.byTag.All() {
		switch {
		case o.State == Queued:
		case o.awaitsReceipt():
			letter = cmp.Or(letter, o)
		default:
			ob.finish(o)
			return true
		}
	}
	if letter != nil {
		ob.report(letter, letter.State, "no receipt came before the outbox filled; `retry` sends it again")
		ob.finish(letter)
	}
	return letter != nil
}

// report stores a message and tells the user of any change. A state never goes back.
func (ob *outbox) report(o *outgoing, state State, note string) {
	if state > o.State || state == o.State && note != o.Note {
		o.State, o.Note = state, note
		ob.tell(o)
	}
	ob.put(kindOutbox, outboxKey(o.Tag), o)
}

func (ob *outbox) tell(o *outgoing) {
	p := Progress{Tag: o.Tag, State: o.State, Note: o.Note, Dated: o.Dated, Handle: ob.handle(o), At: ob.date()}
	if entry := ob.entryOf(o); entry != nil {
		p.ID = entry.ID
	}
	if o.Tag > 0 {
		ob.emit(p)
	}
}

// launch sends the current copy on those of links that should have it.
func (ob *outbox) launch(o *outgoing, links []*link) {
	entry := ob.entryOf(o)
	e, ok := ob.archive.Read(entry)
	if !ok || o.awaitsReceipt() && ob.expired(e.Expiry) && ob.outdated(o) {
		ob.remake(o)
		return
	}
	job := order{class: airtime.Message, patience: mailLife, mail: o}
	if o.Retries > 0 {
		job.class = airtime.Upkeep // its reader may be away, and new messages must still find airtime
	}
	via, wrapped := ob.links.route(o.Dest)
	if via != nil && !e.Has(envelope.Flood) && via.carries(entry) && slices.Contains(links, via) {
		links, job.forms = []*link{via}, via.formFor(wrapped)
	}
	for _, l := range links {
		// Fragments are too dear to repeat blindly on a radio. Whoever lacks them can ask.
		repeatsFragments := l.scarce && e.Size() > radioRawMTU && slices.Contains(o.Left, l.Name)
		if o.Keyed {
			job.delay = l.keyedFrom.Sub(ob.now)
		}
		if l.carries(entry) && !repeatsFragments {
			ob.tx.transmit(l, e, entry.ID, job)
		}
	}
	ob.settle(o)
}

// outdated reports whether the current copy has expired by the date that we write.
func (ob *outbox) outdated(o *outgoing) bool { return int64(o.Expiry) < ob.date() }

// remake replaces every copy of a message, whose receipts then count no more.
func (ob *outbox) remake(o *outgoing) {
	ob.stopCopy(o)
	for _, id := range o.IDs {
		delete(ob.awaited, id)
	}
	o.IDs, o.Retries, o.Made = nil, 0, ob.now
	ob.build(o)
}

// launchWaiting gives a link that has come up the mail that never left, and a radio also the
// day's mail that left only by other links. The rest is offered by INV.
func (ob *outbox) launchWaiting(l *link) {
	for _, o := range ob.byTag.All() {
		switch {
		case o.mining:
		case len(o.IDs) == 0:
			if p := ob.peers.find(o.Dest); p != nil {
				ob.timers.Stop(&p.askTimer)
			}
		case len(o.Left) == 0,
			l.broadcast && o.State == Transmitted && ob.since(o.Made) < day && !slices.Contains(o.Left, l.Name):
			ob.launch(o, []*link{l})
		}
	}
	for _, o := range ob.byTag.All() {
		if len(o.IDs) == 0 && !o.mining {
			ob.build(o)
		}
	}
}

// left notes that a whole copy has gone out on l, or with nil in a bag.
func (ob *outbox) left(o *outgoing, l *link, id ID) {
	name := "bag"
	if l != nil {
		name = l.Name
		if l.broadcast && !slices.Contains(o.Left, name) {
			ob.syncer.offer(l, id)
		} else if l.passive {
			ob.syncer.offerParts(l, id)
		}
	}
	if !slices.Contains(o.Left, name) {
		o.Left = append(o.Left[max(0, len(o.Left)-maxLinkNames/16):], name)
	}
	if o.State == Queued {
		ob.report(o, Transmitted, "")
	}
	ob.settle(o)
}

// handedOver is left for an envelope that may or may not be the user's.
func (ob *outbox) handedOver(l *link, id ID) {
	if o := ob.awaited[id]; o != nil {
		ob.left(o, l, id)
	}
}

// settle stores a message and sets the timer for its next step.
func (ob *outbox) settle(o *outgoing) {
	note := ""
	if o.State == Queued && len(o.jobs) == 0 {
		note = "waits for an interface"
		if len(ob.links.all) > 0 && !slices.ContainsFunc(ob.links.all, func(l *link) bool { return l.Callsign == "" }) {
			note = "waits for an interface that may carry encrypted mail; ham mode may not"
		}
	}
	ob.report(o, o.State, note)
	ob.schedule(o)
}

func (ob *outbox) schedule(o *outgoing) {
	retries := maxRetries
	if o.Content == nil {
		retries = fileRetries
	}
	switch {
	case len(o.jobs) == 0 && len(o.Left) > 0 && o.awaitsReceipt() && o.Retries < retries:
		ob.after(&o.timer, firstRetry<<o.Retries, func() { ob.retry(o) })
	case o.State == Queued:
		ob.timers.Set(&o.timer, o.Made.Add(mailLife-day), func() { ob.remake(o) })
	case o.awaitsReceipt():
		ob.timers.Set(&o.timer, o.Made.Add(mailLife), func() { ob.giveUp(o) })
	case o.Unconfirmed || len(o.jobs) > 0:
		ob.timers.Set(&o.timer, o.Made.Add(mailLife), func() { ob.finish(o) })
	default:
		ob.timers.Set(&o.timer, o.Made.Add(day), func() { ob.finish(o) })
	}
}

// giveUp ends the wait for a receipt once the last copy has expired. Mail to a roost, which would
// show a further copy only if it missed the others, waits longer for it to be heard again.
func (ob *outbox) giveUp(o *outgoing) {
	p := ob.peers.find(o.Dest)
	if until := o.Posted.Add(receiptPatience); o.Content != nil && p != nil && p.Roost && until.After(ob.now) {
		ob.timers.Set(&o.timer, until, func() { ob.giveUp(o) })
		return
	}
	note := "no receipt came before it expired; `retry` sends it again"
	if o.Content == nil {
		note = "it was not fetched before it expired; `retry` offers it again"
	}
	ob.report(o, o.State, note)
	ob.finish(o)
}

// takeReceipt believes only the recipient: anyone can sign the ID that they overheard.
func (ob *outbox) takeReceipt(a *arrival, id ID) {
	o := ob.awaited[id]
	if o == nil || !o.awaitsReceipt() || a.sender != o.Dest {
		return
	}
	p := ob.peers.find(o.Dest)
	if o.SealOnly && o.Retries == maxRetries && id == o.IDs[len(o.IDs)-1] && p.Roost {
		p.Stalled = true
		ob.peers.save(p)
	}
	ob.report(o, Acknowledged, "")
	ob.withdraw(o)
}

// heardElsewhere notes that another node has been heard to have an envelope.
func (ob *outbox) heardElsewhere(id ID) {
	if o := ob.awaited[id]; o != nil && o.State < Relayed {
		ob.report(o, Relayed, "")
	}
}

// isSending reports whether an envelope is a message of the user's that is still going out.
func (ob *outbox) isSending(id ID) bool {
	o := ob.awaited[id]
	return o != nil && len(o.jobs) > 0
}

func (ob *outbox) stopJobs(o *outgoing) {
	for len(o.jobs) > 0 {
		ob.tx.withdraw(o.jobs[0])
	}
}

// stopCopy stops sending and serving the current copy.
func (ob *outbox) stopCopy(o *outgoing) {
	ob.stopJobs(o)
	if entry := ob.entryOf(o); entry != nil {
		ob.tx.withdrawEverywhere(entry.ID)
		ob.archive.Release(entry)
	}
}

// finish takes a message out of the outbox. What is held of it stays, to be served.
func (ob *outbox) finish(o *outgoing) {
	ob.stopJobs(o)
	ob.timers.Stop(&o.timer)
	for _, id := range o.IDs {
		delete(ob.awaited, id)
	}
	ob.byTag.Delete(o.Tag)
	ob.cfg.Store.DeleteRecord(kindOutbox, outboxKey(o.Tag))
}

// withdraw is finish for a message that nobody needs to be served.
func (ob *outbox) withdraw(o *outgoing) {
	ob.stopCopy(o)
	ob.finish(o)
	if o.Content == nil {
		ob.onNeedless(o.File)
	}
}

// Cancel stops sending the message with this tag, and reports whether it was in the outbox. Copies
// that have left cannot be called back.
func (ob *outbox) Cancel(tag int64) bool {
	o := ob.byTag.Get(tag)
	if o != nil {
		ob.withdraw(o)
	}
	return o != nil
}

func (ob *outbox) resume() {
	for _, o := range ob.byTag.All() {
		if o.Dated == 0 {
			ob.upgrade(o)
		}
		ob.lastDated = max(ob.lastDated, o.Dated)
		for _, id := range o.IDs {
			ob.awaited[id] = o
		}
		if len(o.IDs) > 0 {
			ob.schedule(o)
		} else {
			// Not at once: a node that is loaded only to be read should start no mining.
			ob.after(&o.timer, 0, func() {
				if len(o.IDs) == 0 && !o.mining {
					ob.build(o)
				}
			})
		}
	}
}

// upgrade completes a message that was stored in format 1.
func (ob *outbox) upgrade(o *outgoing) {
	if len(o.IDs) == 0 {
		ob.dateMessage(o, Draft{}, o.Content)
	} else if o.Content == nil {
		o.File = o.IDs[0]
	}
	o.Dated, o.Posted, o.Encoded = cmp.Or(o.Dated, o.Expiry, 1), ob.now, !o.Direct
	ob.put(kindOutbox, outboxKey(o.Tag), o)
}
