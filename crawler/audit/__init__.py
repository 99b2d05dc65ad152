"""What a list's maintainer should mend."""
