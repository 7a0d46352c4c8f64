"""What the gateway and the workers share: settings, database, files, and the running of stages."""
