package sporechat

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"roost/app/api"
	"roost/app/internal/names"
	"roost/proto/spore"
	"roost/store"
)

const (
	// maxDirect is how many direct conversations there may be before strangers stop getting their own.
	maxDirect = 256
	// strangerHistory bounds the bytes of history that strangers can fill, give or take trimEvery.
	strangerHistory = 64 << 20
	trimEvery       = 4 << 20

	// resendWindow bounds what a restored peer is sent again unasked. Whoever stole its key could
	// claim a restore too, and must get no more than its prekeys would have opened.
	resendWindow = 7 * 24 * time.Hour

	// maxLead is how far ahead of our clock a line of ours may be dated. It is less than readers take for a wrong clock.
	maxLead = 4 * time.Minute
)

var states = [...]string{
	spore.Queued: api.Queued, spore.Transmitted: api.Sent, spore.Relayed: api.Stored,
	spore.Acknowledged: api.Read, spore.Failed: api.Failed,
}

// takeEvents writes what the node has to tell into the history, in the turn in which it happened.
func (s *Adapter) takeEvents() (took bool) {
	for _, event := range s.node.Events() {
		took = true
		switch event := event.(type) {
		case spore.Message:
			s.keep(event)
		case spore.Progress:
			s.progressed(event)
		case spore.File:
			s.fetched(event)
		case spore.Rekeyed:
			s.rekeyed(event)
		case spore.Restored:
			s.restored = append(s.restored, event)
		case spore.Unreadable:
			s.notice(peerTarget(event.From), noticeUnreadable, event.From, "")
		}
	}
	return took
}

func (s *Adapter) progressed(p spore.Progress) {
	s.DB.SetMessageState(p.Tag, states[p.State], p.Note)
	m, _ := s.DB.Message(p.Tag)
	if identity := s.freeIdentity(m.Conversation, p.Handle); identity != nil {
		s.DB.PlaceMessage(m.ID, nil, identity)
	}
	before := store.ParseSporeRef(m.Ref)
	ref := before
	ref.Dated, ref.Envelope = p.Dated, cmp.Or(p.ID, ref.Envelope)
	if ref.Magnet != (spore.ID{}) {
		ref.Magnet = cmp.Or(p.ID, ref.Magnet)
	}
	if p.State == spore.Acknowledged {
		ref.Acknowledged = uint32(max(p.At, 1))
	}
	if ref != before {
		s.records.SetRef(p.Tag, ref)
	}
}

// keep adds a message that has arrived to the history.
func (s *Adapter) keep(m spore.Message) {
	signed, mine := m.From != spore.Address{}, m.From == s.node.Address()
	if signed && s.ignored[m.From] || !m.Direct && m.Topic == "" && s.ignored[spore.Address{}] {
		return
	}
	sender, _ := s.node.Peer(m.From)
	ref := store.SporeRef{Stranger: !mine && !sender.Contact && (m.Direct || !m.Encrypted), Envelope: m.ID}
	row := store.Message{State: api.Received, Time: s.Turn.Wall(), Text: m.Text}
	target := topicTarget(m.Topic)
	switch {
	case mine: // a post from after the backup that this node went back to
		row.Mine, row.State, ref.Dated, ref.Keyed = true, api.Stored, m.Dated, m.Encrypted
	case !m.Direct:
		row.Mention = names.Mentions(m.Text, s.Name())
	default:
		target = peerTarget(m.From)
		if ref.Stranger && s.DB.ConversationID(target) == 0 && s.records.DirectConversations() >= maxDirect {
			target = peerTarget(spore.Address{})
		}
		if !m.Encrypted {
			row.Note = noteClear
		}
	}
	if m.Reaction {
		s.keepReaction(target, m)
		return
	}
	// Mining moves the date ahead, and another program may give its mail any life.
	if late := row.Time.Sub(m.Written); late > -time.Hour && (sender.Roost || late < 6*24*time.Hour) {
		row.Sent = m.Written
	}
	if m.Hops > 0 {
		row.Route = &store.Route{Hops: m.Hops}
	}
	if m.Hops > 0 && s.signal != nil {
		row.Route.HasRadio, row.Route.RSSI, row.Route.SNR = true, s.signal.RSSI, s.signal.SNR
	}
	if signed {
		row.Author = m.From[:]
	}
	if m.File != nil {
		row.HasFile, row.FileName, row.FileSize, ref.Magnet = true, m.File.Name, m.File.Size, m.File.Magnet
	} else if magnet, ok := spore.FindMagnet(m.Text); ok && !mine {
		row.HasFile, ref.Magnet = true, magnet
	}
	row.Conversation, row.Ref = s.conversationWith(target), ref.Bytes()
	row.Identity, row.ReplyTo = s.freeIdentity(row.Conversation, m.Handle), stored(m.To)
	switch {
	case m.Late && !row.Sent.IsZero():
		parent, _ := s.DB.MessageByIdentity(row.Conversation, row.ReplyTo)
		row.Place = slices.MaxFunc([][]byte{placeAt(row.Sent), parent.Place}, bytes.Compare)
	case row.Sent.After(row.Time) && row.Sent.Sub(row.Time) <= maxLead:
		row.Place = s.nextPlace(row.Conversation, row.Sent)
	default:
		row.Place = s.nextPlace(row.Conversation, row.Time)
	}
	s.DB.AddMessage(row)
	if ref.Stranger {
		s.trimStrangers(len(m.Text) + store.RowBytes)
	} else if m.File != nil && !slices.ContainsFunc(s.links, (*link).costsAirtime) {
		s.free = append(s.free, m.File.Magnet)
	}
}

// placeAt is the place of a line that came late. The wire does not say what its author had read,
// so it goes by the author's clock, but never above what it replies to.
func placeAt(t time.Time) []byte { return binary.BigEndian.AppendUint64(nil, uint64(max(t.Unix(), 0))) }

// nextPlace is that of a line that is written or heard now. It goes last, whatever any clock says.
func (s *Adapter) nextPlace(conversation int64, written time.Time) []byte {
	return slices.MaxFunc([][]byte{placeAt(written), s.records.LastPlace(conversation)}, bytes.Compare)
}

// nextDate is the date for a line of ours. Dates are whole seconds, and clocks differ. So that
// a late reader still gets the order right, it is after the last line's, within maxLead.
func (s *Adapter) nextDate(conversation int64) time.Time {
	wall, last := s.Turn.Wall(), s.records.LastPlace(conversation)
	if bytes.Compare(last, placeAt(wall)) < 0 || bytes.Compare(last, placeAt(wall.Add(maxLead))) >= 0 {
		return wall
	}
	return time.Unix(int64(binary.BigEndian.Uint64(last))+1, 0)
}

func (s *Adapter) trimStrangers(added int) {
	s.strangerBytes += added
	if s.strangerBytes >= trimEvery {
		s.strangerBytes = 0
		s.records.TrimStrangers(strangerHistory)
	}
}

// resendToRestored takes back the mark of each letter that a restored peer may have lost, and sends
// the recent ones again.
func (s *Adapter) resendToRestored(now time.Time) {
	for _, r := range s.restored {
		target := peerTarget(r.Peer)
		for _, m := range s.records.AcknowledgedSince(s.DB.ConversationID(target), uint32(max(r.Since, 1))) {
			age := r.At - int64(store.ParseSporeRef(m.Ref).Acknowledged)
			if age > int64(resendWindow.Seconds()) || s.postAgain(now, target, m) != nil {
				s.DB.SetMessageState(m.ID, api.Failed,
					"they went back to a backup that may lack this; `retry` sends it again")
			}
		}
	}
	s.restored = nil
}
