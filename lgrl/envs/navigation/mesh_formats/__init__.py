"""Reads OBJ and glTF files into surfaces with base colours."""
