package spore

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"

	"roost/proto/spore/internal/bound"
	"roost/proto/spore/internal/custody"
	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/file"
	"roost/proto/spore/internal/timer"
)

// partOverhead is more than an envelope, a chunk's header and its tag add to the chunk.
const partOverhead = 64

// A fetch pulls a file's parts from neighbours, a WANT at a time. All its progress is the parts
// in custody, so it resumes from them.
type fetch struct {
	file    *sharedFile
	root    file.Manifest
	missing *bound.Table[ID, int] // to the depth of each
	named   int                   // parts that manifests have named so far
	chunks  int                   // held

	asked    map[ID]bool
	source   *link // that last supplied a part
	wrapped  bool
	patience time.Duration
	timer    timer.Timer
}

var magnetPattern = regexp.MustCompile(`(?i)\b(?:spore|magnet):([0-9a-f]{32})\b`)

// FindMagnet finds a link to a file in a message's text, as other SPORE programs attach them.
func FindMagnet(text string) (magnet ID, ok bool) {
	match := magnetPattern.FindStringSubmatch(text)
	if match == nil {
		return magnet, false
	}
	_, err := hex.Decode(magnet[:], []byte(match[1]))
	return magnet, err == nil
}

func (n *Node) fetchOf(magnet ID) *fetch {
	if i := slices.IndexFunc(n.fetches, func(t *fetch) bool { return t.file.Magnet == magnet }); i >= 0 {
		return n.fetches[i]
	}
	return nil
}

func (n *Node) fetching(id ID) bool {
	return slices.ContainsFunc(n.fetches, func(t *fetch) bool { return t.missing.Has(id) })
}

// Fetch starts or hurries the fetch of a file, which File events then report on. It goes on
// across restarts until the file expires.
func (n *Node) Fetch(now time.Time, magnet ID) error {
	n.at(now)
	if t := n.fetchOf(magnet); t != nil {
		t.patience = 0
		n.askParts(t)
		return nil
	}
	if len(n.fetches) == maxFetches {
		return fmt.Errorf("%d files are being fetched already; wait for one or cancel it", maxFetches)
	}
	f := n.files.Get(magnet)
	if f == nil {
		f = &sharedFile{Magnet: magnet, Name: "file", Until: now.Add(mailLife)}
	}
	f.Wanted = true
	n.saveFile(f)
	n.startFetch(f)
	return nil
}

// CancelFetch stops a fetch. The parts that have come stay, so it can be resumed.
func (n *Node) CancelFetch(magnet ID) {
	if t := n.fetchOf(magnet); t != nil {
		n.timers.Stop(&t.timer)
		n.fetches = slices.DeleteFunc(n.fetches, func(other *fetch) bool { return other == t })
		t.file.Wanted = false
		n.saveFile(t.file)
	}
}

func (n *Node) resumeFetches() {
	var wanted []*sharedFile
	for _, f := range n.files.All() {
		if f.Wanted {
			wanted = append(wanted, f)
		}
	}
	for _, f := range wanted {
		n.startFetch(f)
	}
}

func (n *Node) startFetch(f *sharedFile) {
	t := &fetch{file: f, missing: bound.NewTable[ID, int](math.MaxInt)}
	n.fetches = append(n.fetches, t)
	var err error
	if f.Root != nil {
		err = n.plan(t)
	} else if e, ok := n.custody.Read(n.custody.Find(f.Magnet)); ok {
		err = n.takeRoot(t, &arrival{Envelope: e, id: f.Magnet, origin: origin{trusted: true}})
	} else {
		t.missing.Put(f.Magnet, 0)
	}
	n.advance(t, err)
}

func (n *Node) takeRoot(t *fetch, a *arrival) error {
	if !n.authenticate(a) {
		return errors.New("the file's manifest is forged")
	}
	f, ok := n.readRoot(a, n.topics.Get(a.Dest))
	if !ok {
		return errors.New("the link names no signed file that this node can open")
	}
	f.Wanted = true
	*t.file = *f
	n.saveFile(t.file)
	return n.plan(t)
}

func (n *Node) plan(t *fetch) error {
	t.root = t.file.manifest()
	if t.root.Length > MaxFile {
		return fmt.Errorf("the file is %d bytes and the limit is %d", t.root.Length, MaxFile)
	}
	if t.root.Chunks() > MaxFile/128 {
		return fmt.Errorf("the file is cut into %d chunks and the limit is %d", t.root.Chunks(), MaxFile/128)
	}
	return n.need(t, t.root)
}

// need notes the parts that m names, and descends into those that are held.
func (n *Node) need(t *fetch, m file.Manifest) error {
	// An honest tree has fewer inner manifests than chunks, plus one to a level.
	if t.named += len(m.IDs); uint64(t.named) > 2*t.root.Chunks()+8 {
		return file.ErrMalformed
	}
	for _, ref := range m.Children() {
		entry := n.custody.Find(ref.ID)
		e, ok := n.custody.Read(entry)
		if !ok {
			t.missing.Put(ref.ID, ref.Depth)
			continue
		}
		if err := n.gotPart(t, ref, e); err != nil {
			return err
		}
		n.custody.Mark(entry, entry.Marks|t.file.partMarks())
	}
	return nil
}

func (n *Node) gotPart(t *fetch, ref file.Ref, e envelope.Envelope) error {
	if !file.IsPart(e) || e.Dest != envelope.AddressOf(t.root.FileID[:]) {
		return file.ErrMalformed
	}
	if ref.Depth == 0 {
		t.chunks++
		if uint64(e.Size()) > min(uint64(t.root.ChunkSize), t.root.Length)+partOverhead {
			return file.ErrMalformed
		}
		return nil
	}
	inner, ok := t.root.Inner(ref, e.Payload)
	if !ok || len(inner.Name) > 0 {
		return file.ErrMalformed
	}
	return n.need(t, inner)
}

// takeFetched takes a part that a fetch is missing. The hash that named it vouches for it, so
// neither its expiry nor a quota matters, and it is not relayed.
func (n *Node) takeFetched(a *arrival) (taken bool) {
	for _, t := range slices.Clone(n.fetches) {
		if !t.missing.Has(a.id) {
			continue
		}
		ref := file.Ref{ID: a.id, Depth: t.missing.Get(a.id)}
		t.missing.Delete(a.id)
		delete(t.asked, a.id)
		if a.live() {
			t.source, t.wrapped = a.link, a.wrapped
		}
		t.patience = 0
		if t.file.Root == nil {
			n.advance(t, n.takeRoot(t, a)) // and it goes on as ordinary mail
			continue
		}
		err := n.gotPart(t, ref, a.Envelope)
		if err == nil && !n.custody.CanKeep(1, a.Size()) {
			err = errors.New("the SPORE store has no room for the file")
		}
		if err == nil {
			n.custody.Put(n.now, label(a.Envelope, a.id, t.file.partMarks()), a.Wire(), mailLife)
		}
		n.advance(t, err)
		taken = true
	}
	return taken
}

// advance reports progress, and asks for more once the last WANT has been answered.
func (n *Node) advance(t *fetch, err error) {
	if err == nil && t.missing.Len() == 0 {
		if _, err = n.ReadFile(t.file.Magnet); err == nil {
			n.endFetch(t, "")
			return
		}
	}
	if err != nil {
		n.endFetch(t, err.Error())
		return
	}
	if len(t.asked) == 0 || t.source != nil && t.source.shared() {
		progress := t.file.describe()
		progress.Have = min(t.chunks, progress.Parts-1)
		n.emit(progress)
	}
	if len(t.asked) == 0 {
		n.askParts(t)
	} else {
		n.after(&t.timer, n.partPatience(t), func() { n.askAgain(t) })
	}
}

func (n *Node) endFetch(t *fetch, problem string) {
	n.CancelFetch(t.file.Magnet)
	end := t.file.describe()
	end.Have, end.Problem = end.Parts, problem
	if problem != "" {
		end.Have = min(t.chunks, end.Parts-1)
	}
	n.emit(end)
}

func (n *Node) partPatience(t *fetch) time.Duration {
	if t.source != nil && !t.source.shared() || !n.hasRadio() {
		return max(t.patience, 2*time.Second)
	}
	return max(t.patience, 2*time.Minute)
}

// askParts sends one WANT to the link that last supplied a part, or else to every link.
func (n *Node) askParts(t *fetch) {
	t.asked = map[ID]bool{}
	for _, l := range n.links {
		o := order{class: ClassBulk, delay: n.backoff(l, radioChunk)}
		if l == t.source {
			o.forms = l.formFor(t.wrapped)
		} else if l.Medium == Folder || slices.Contains(n.links, t.source) {
			continue
		}
		var ids []ID
		for id := range t.missing.All() {
			if len(ids) == l.idsPerPacket(l.Form != Raw) {
				break
			}
			ids, t.asked[id] = append(ids, id), true
		}
		n.sendIDs(l, envelope.Want, ids, o)
	}
	n.after(&t.timer, n.partPatience(t), func() { n.askAgain(t) })
}

// askAgain widens the search and backs off. What went unanswered goes to the back, so that parts
// which no neighbour has do not hold up those that one does.
func (n *Node) askAgain(t *fetch) {
	var unanswered []file.Ref
	for id, depth := range t.missing.All() {
		if len(unanswered) == len(t.asked) {
			break
		}
		if t.asked[id] {
			unanswered = append(unanswered, file.Ref{ID: id, Depth: depth})
		}
	}
	for _, ref := range unanswered {
		t.missing.Put(ref.ID, ref.Depth)
	}
	if t.patience > 0 {
		t.source = nil
	}
	t.patience = min(2*n.partPatience(t), 2*time.Hour)
	n.askParts(t)
}

// hurryFetches asks again soon, because someone new is in reach.
func (n *Node) hurryFetches() {
	for _, t := range n.fetches {
		t.patience = 0
		n.within(&t.timer, n.partPatience(t), func() { n.askAgain(t) })
	}
}

// partsOf lists the held parts of the file with this magnet.
func (n *Node) partsOf(magnet ID) []*custody.Entry {
	f := n.files.Get(magnet)
	if f == nil || f.Root == nil {
		return nil
	}
	id := f.manifest().FileID
	dest := envelope.AddressOf(id[:])
	return n.custody.Held(func(e *custody.Entry) bool { return e.Dest == dest && e.Is(custody.Part) })
}
