"""What every room needs: options, errors, files, storage, secrets, users' code, downloads and wording."""
