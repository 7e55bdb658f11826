package lxmf

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"

	"roost/proto/airtime"
	"roost/proto/reticulum"
)

const (
	getPath = "/get"

	// The node's refusals.
	notIdentified = 0xf0
	notAllowed    = 0xf1

	// One answer brings so many messages, and so many bytes, at most.
	fetchBatch        = maxChecks
	fetchBytes        = MaxMessage
	fetchBytesOnRadio = 32_000
	// maxListed bounds one fetch. The rest comes with the next.
	maxListed = 1024
	// maxUnread is how many messages that we cannot decrypt are left at the node, for
	// the program or the database that has their ratchet. Each lengthens every list.
	maxUnread = 32
)

// fetch is one visit to the node: list what waits, then take it in batches.
// Each request also deletes what the one before brought, which by then is stored.
type fetch struct {
	onRadio bool
	class   airtime.Class

	answered     func(value) // for the request that is under way
	reidentified bool
	wanted       []ID // transient ids: the hashes of sealed messages
	done         []ID // to delete
	checking     int
	taken, left  int
	unread       int
}

func (r *Router) get(request []any, answered func(value)) {
	f := r.node.fetch
	f.answered = answered
	options := reticulum.Options{Class: f.class, Raw: true, MaxReply: fetchBytes + 1000}
	if _, err := r.net.Request(r.now, r.node.link, getPath, pack(request), options); err != nil {
		r.nodeFailed(err.Error())
	}
}

func (r *Router) listMail() {
	r.net.Identify(r.now, r.node.link)
	r.get([]any{nil, nil}, r.mailListed)
}

func (r *Router) fetchAnswered(answer value) {
	f := r.node.fetch
	switch code := answer.count(255); {
	case answer.is(isArray):
		f.answered(answer)
	case code == notIdentified && !f.reidentified:
		f.reidentified = true // nothing acknowledges an identification, so it may have been lost
		r.listMail()
	case code == notAllowed:
		r.nodeFailed("it does not serve this address")
	default:
		r.nodeFailed("it gave no list of messages")
	}
}

func (r *Router) mailListed(list value) {
	f := r.node.fetch
	f.wanted, f.done, f.unread = nil, nil, 0
	for item := range list.items() {
		id := idOf(item.bytes())
		if id == (ID{}) || len(f.wanted)+len(f.done) == maxListed {
			break
		}
		switch {
		case r.config.Store.Seen(id):
			f.done = append(f.done, id)
		case r.config.Store.Seen(r.unreadID(id)):
			f.leaveUnread(id)
		default:
			f.wanted = append(f.wanted, id)
		}
	}
	r.fetchNext()
}

// unreadID marks a message as tried with the keys that we have. A restore may bring others.
func (r *Router) unreadID(id ID) ID {
	return sha256.Sum256(binary.BigEndian.AppendUint64(id[:], uint64(r.config.Restores)))
}

func (f *fetch) leaveUnread(id ID) {
	if f.unread++; f.unread > maxUnread {
		f.done = append(f.done, id)
	}
}

func packIDs(ids []ID) [][]byte {
	list := make([][]byte, len(ids))
	for i := range ids {
		list[i] = ids[i][:]
	}
	return list
}

func (r *Router) fetchNext() {
	f := r.node.fetch
	done := packIDs(f.done)
	f.done = nil
	switch {
	case len(f.wanted) > 0:
		limit := fetchBytes
		if f.onRadio {
			limit = fetchBytesOnRadio
		}
		batch := f.wanted[:min(len(f.wanted), fetchBatch)]
		r.get([]any{packIDs(batch), done, limit / 1000}, r.mailFetched)
	case len(done) > 0:
		r.get([]any{nil, done}, func(value) { r.fetchNext() })
	default:
		r.finishFetch()
	}
}

func (r *Router) mailFetched(list value) {
	f := r.node.fetch
	before := len(f.wanted)
	f.checking = 1 // the loop itself
	settled := func() {
		f.checking--
		if f.checking == 0 && r.node.fetch == f {
			r.fetchNext()
		}
	}
	for _, item := range list.first(fetchBatch) {
		id := ID(sha256.Sum256(item.bytes()))
		if at := slices.Index(f.wanted, id); at >= 0 {
			f.wanted = slices.Delete(f.wanted, at, at+1)
			f.checking++
			r.takeSealed(f, id, item.bytes(), settled)
		}
	}
	// The list is smallest first, and the node leaves out in silence what is over the limit.
	if len(f.wanted) == before {
		f.left += before
		f.wanted = nil
	}
	settled()
}

// takeSealed has a message deleted from the node once it is stored, or refused for good.
func (r *Router) takeSealed(f *fetch, id ID, blob []byte, settled func()) {
	done := func(err error) {
		if err == nil {
			f.taken++
		}
		if errors.Is(err, errNoRoom) {
			f.left++
		} else {
			r.config.Store.MarkSeen(r.now, id)
			f.done = append(f.done, id)
		}
		settled()
	}
	packed, err := r.unseal(blob)
	if err != nil {
		r.config.Mailbox.Unreadable()
		r.config.Store.MarkSeen(r.now, r.unreadID(id))
		f.leaveUnread(id)
		settled()
		return
	}
	info, _ := r.net.Link(r.node.link)
	r.take(packed, Journey{Way: ByNode, Interface: info.Interface}, done)
}

func (r *Router) finishFetch() {
	n := &r.node
	f := n.fetch
	n.polled, n.Fetched, n.asked = r.now, r.config.Wall(), false
	n.taken, n.left = f.taken, f.left
	if f.onRadio {
		r.saveNode()
	}
	r.endSession()
	if n.spurned {
		r.wakeNode() // the upload's pauses go on growing
	} else {
		r.nodeServed()
	}
}
