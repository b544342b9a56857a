"""What the monitor remembers: events with their waveforms, counters, alarms and the outbox."""
