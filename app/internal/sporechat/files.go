package sporechat

import (
	"cmp"
	"strings"
	"time"

	"roost/app/api"
	"roost/app/internal/words"
	"roost/proto/spore"
	"roost/store"
)

func magnetOf(m store.Message) spore.ID { return store.ParseSporeRef(m.Ref).Magnet }

// isOffer reports whether a message names a file that is not here.
func (s *Adapter) isOffer(m store.Message) bool { return m.HasFile && !s.records.HasAttachment(m.ID) }

// isOnlyItsFile reports whether someone else's message arrives with its file.
// Words that link to a file have arrived, whatever becomes of the file.
func isOnlyItsFile(m store.Message) bool {
	return m.State == api.Received && (m.Text == "" || m.Text == "spore:"+magnetOf(m).String())
}

// fetchFree fetches the files of contacts and keyed topics that were offered while no airtime was at stake.
func (s *Adapter) fetchFree(now time.Time) {
	for _, magnet := range s.free {
		s.node.Fetch(now, magnet)
	}
	s.free = nil
}

func (s *Adapter) fetch(now time.Time, m store.Message) error {
	if !s.isOffer(m) {
		return words.Refuse("message %d is someone else's, and has no file to fetch", m.ID)
	}
	s.DB.SetMessageState(m.ID, m.State, "")
	s.node.Fetch(now, magnetOf(m))
	return nil
}

// fetchMagnet gives a link that came by some other way a line in the history, to show its progress and hold its file.
func (s *Adapter) fetchMagnet(now time.Time, link api.Magnet) (api.Message, error) {
	magnet, ok := spore.FindMagnet(link.Magnet + " spore:" + strings.TrimSpace(link.Magnet))
	if !ok {
		return api.Message{}, words.Misuse("a magnet is spore: and 32 hex digits, as the sender's log shows it")
	}
	s.node.Fetch(now, magnet)
	target := peerTarget(spore.Address{})
	id := s.DB.AddMessage(store.Message{
		Conversation: s.conversationWith(target), State: api.Received, Time: s.Turn.Wall(),
		Text:    "spore:" + magnet.String(),
		HasFile: true, Ref: store.SporeRef{Magnet: magnet}.Bytes(),
	})
	s.takeEvents()
	return s.Chat.Show(now, id)
}

func (s *Adapter) cancelFetch(m store.Message) error {
	if _, ok := s.fetches[magnetOf(m)]; !ok {
		return words.Refuse("message %d is someone else's, and its file is not being fetched", m.ID)
	}
	s.node.CancelFetch(magnetOf(m))
	s.node.Unpin(magnetOf(m))
	delete(s.fetches, magnetOf(m))
	return nil
}

// fetched takes news of a fetch. A whole file is copied to its messages, since its parts expire.
func (s *Adapter) fetched(f spore.File) {
	s.Turn.Changed()
	if f.Problem == "" && f.Have < f.Parts {
		s.fetches[f.Magnet] = f
		return
	}
	delete(s.fetches, f.Magnet)
	data, err := s.node.ReadFile(f.Magnet)
	s.node.Unpin(f.Magnet)
	for _, m := range s.records.Offers(f.Magnet) {
		if f.Problem != "" || err != nil {
			m.Note = cmp.Or(f.Problem, "the file's parts were lost")
		} else {
			m.FileName, m.FileSize = f.Name, f.Size
			s.DB.SetAttachment(m.ID, data)
			if isOnlyItsFile(m) {
				s.DB.MarkArrived(m.ID)
			}
		}
		s.DB.SetMessage(m)
	}
}

func (s *Adapter) annotateFile(row store.Message, m *api.Message) {
	magnet := magnetOf(row)
	if !s.isOffer(row) {
		if row.Mine && !isDirect(m.Target) && m.State != api.Queued {
			m.Note = cmp.Or(m.Note, "spore:"+magnet.String())
		}
		return
	}
	f, fetching := s.fetches[magnet]
	state := api.Arriving
	if fetching {
		m.Note = cmp.Or(s.trouble(), "fetching it")
	} else {
		f, state = s.node.Offer(magnet), api.Offered
		advice := "`retry` fetches it"
		if f.Problem != "" && row.Text == "" {
			advice = f.Problem + "; ask for it again"
		}
		m.Note = words.Phrases(m.Note, advice)
	}
	// Done equals Parts only for a file that can be opened.
	m.File.Done, m.File.Parts = min(f.Have, f.Parts-1), f.Parts
	if isOnlyItsFile(row) {
		m.State = state
	}
}

// File returns the contents of a message's file.
func (s *Adapter) File(m store.Message) ([]byte, error) {
	data, found := s.DB.Attachment(m.ID)
	f, fetching := s.fetches[magnetOf(m)]
	if !found && fetching {
		return nil, words.Refuse("the file of message %d is still arriving: %d of %d parts", m.ID, f.Have, f.Parts)
	}
	if !found {
		return nil, words.Refuse("the file of message %d is only on offer; `retry %[1]d` fetches it", m.ID)
	}
	return data, nil
}
