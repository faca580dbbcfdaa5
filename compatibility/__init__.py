"""Lists each public interface, one promise to a line, and compares it with its listing in `listings/`."""
